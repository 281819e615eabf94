-- The write takes effect only if nobody has taken the lease since.
local take = [[
  local t = redis.call("TIME")
  local now = t[1] * 1000 + math.floor(t[2] / 1000)
  if tonumber(redis.call("GET", KEYS[1]) or 0) > now then return false end
  redis.call("SET", KEYS[1], now + 5000)
  return now + 5000
]]
local write = [[
  if redis.call("GET", KEYS[1]) ~= ARGV[1] then return false end
  return redis.call("SET", KEYS[2], ARGV[2])
]]
local function worker()
  local lease = redis.call("EVAL", take, 1, "lease")
  if not lease then return redlin.reach("refused") end
  local balance = tonumber(redis.call("GET", "balance") or 0)
  if redis.call("EVAL", write, 2, "lease", "balance", lease, balance + 1) then redlin.add("payments", 1) end
end
return {
  clients = { worker, worker },
  reachable = { "refused" },
  check = function()
    assert(tonumber(redis.call("GET", "balance")) == redlin.get("payments"), "a payment was lost")
  end,
}
