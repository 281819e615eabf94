-- WATCH aborts the EXEC of a buyer whose reading is stale, and that buyer tries again.
local BUYERS, ITEMS = 4, 3

local function buy()
  repeat
    redis.call("WATCH", "stock")
    local stock = tonumber(redis.call("GET", "stock"))
    if stock <= 0 then
      redis.call("UNWATCH")
      return false
    end
    redis.call("MULTI")
    redis.call("SET", "stock", stock - 1)
  until redis.call("EXEC")
  return true
end

local clients = {}
for i = 1, BUYERS do clients[i] = buy end

return {
  setup = function() redis.call("SET", "stock", ITEMS) end,
  clients = clients,
  invariant = function()
    assert(tonumber(redis.call("GET", "stock")) >= 0, "the stock is negative")
  end,
  check = function(results)
    local sold = 0
    for i = 1, BUYERS do
      if results[i] then sold = sold + 1 end
    end
    assert(sold == math.min(BUYERS, ITEMS), "sold " .. sold .. " of " .. ITEMS)
    assert(tonumber(redis.call("GET", "stock")) == ITEMS - sold, "a sale is not in the stock")
  end,
}
