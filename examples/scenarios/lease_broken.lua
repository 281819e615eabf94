-- A lease kept as a timestamp. A holder that stalls past its end goes on as if it still had it.
local take = [[
  local t = redis.call("TIME")
  local now = t[1] * 1000 + math.floor(t[2] / 1000)
  if tonumber(redis.call("GET", KEYS[1]) or 0) > now then return false end
  redis.call("SET", KEYS[1], now + 5000)
  return now + 5000
]]
local function worker()
  if not redis.call("EVAL", take, 1, "lease") then return redlin.reach("refused") end
  local balance = tonumber(redis.call("GET", "balance") or 0)
  redis.call("SET", "balance", balance + 1)
  redlin.add("payments", 1)
end
return {
  clients = { worker, worker },
  reachable = { "refused" },
  check = function()
    assert(tonumber(redis.call("GET", "balance")) == redlin.get("payments"), "a payment was lost")
  end,
}
