-- A watch belongs to a connection. Two tasks share one here, so the first EXEC ends the watch of both.
local function buy()
  if redis.pcall("WATCH", "stock").err then return false end -- Refused inside the MULTI of another task.
  local stock = tonumber(redis.call("GET", "stock"))
  if not stock or stock <= 0 or redis.pcall("MULTI").err then return false end
  redis.call("SET", "stock", stock - 1)
  return redis.call("EXEC") ~= false
end

return {
  setup = function() redis.call("SET", "stock", 1) end,
  clients = { { buy, buy } },
  check = function(results)
    assert(not (results[1][1] and results[1][2]), "sold the last item twice")
  end,
}
