-- The first EXEC ends the watch, so nothing guards the second.
local function transfer(from, to, amount)
  redis.call("WATCH", from, to)
  redis.call("MULTI")
  redis.call("MGET", from, to)
  local replies = redis.call("EXEC")
  if not replies or tonumber(replies[1][1]) < amount then return end
  redis.call("MULTI")
  redis.call("MSET", from, replies[1][1] - amount, to, replies[1][2] + amount)
  redis.call("EXEC")
end

return {
  setup = function() redis.call("MSET", "alice", 100, "bob", 0, "carol", 0) end,
  clients = {
    function() transfer("alice", "bob", 100) end,
    function() transfer("alice", "carol", 100) end,
  },
  invariant = function()
    local balances = redis.call("MGET", "alice", "bob", "carol")
    assert(balances[1] + balances[2] + balances[3] == 100, "money was made or lost")
  end,
}
