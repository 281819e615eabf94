-- Each task takes a connection of its own from WATCH to EXEC.
local function buy()
  redis.call("WATCH", "stock")
  local stock = tonumber(redis.call("GET", "stock"))
  if stock <= 0 then return false end
  redis.call("MULTI")
  redis.call("SET", "stock", stock - 1)
  return redis.call("EXEC") ~= false
end

return {
  setup = function() redis.call("SET", "stock", 1) end,
  clients = { buy, buy },
  check = function(results)
    assert(not (results[1] and results[2]), "sold the last item twice")
  end,
}
