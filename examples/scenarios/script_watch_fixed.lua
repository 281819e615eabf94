-- No other client runs during a script, so there is nothing to watch.
local script = [[
  if tonumber(redis.call("GET", KEYS[1])) <= 0 then return 0 end
  redis.call("DECR", KEYS[1])
  return redis.call("SADD", KEYS[2], ARGV[1])
]]

local function reserve()
  redis.pcall("EVAL", script, 2, "seats", "holders", redlin.client())
end

return {
  setup = function() redis.call("SET", "seats", 1) end,
  clients = { reserve, reserve },
  invariant = function()
    local total = redis.call("GET", "seats") + redis.call("SCARD", "holders")
    assert(total == 1, "a seat is gone, and nobody holds it")
  end,
}
