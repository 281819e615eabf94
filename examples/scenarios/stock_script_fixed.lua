-- A script reads and writes in one atomic step, so it needs no WATCH and no retry.
local BUYERS, ITEMS = 4, 3
local deduct = redlin.script("scripts/deduct.lua")

local function buy()
  return redis.call("EVAL", deduct, 1, "stock") == 1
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
