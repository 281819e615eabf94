-- Two buyers each read a stock of 1, and both sell it.
local function buy()
  local stock = tonumber(redis.call("GET", "stock"))
  if stock > 0 then
    redis.call("SET", "stock", stock - 1)
    return true
  end
end

return {
  setup = function() redis.call("SET", "stock", 1) end,
  clients = { buy, buy },
  check = function(results)
    assert(not (results[1] and results[2]), "sold the last item twice")
  end,
}
