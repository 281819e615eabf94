-- The balances are read outside MULTI, so the watch still holds at the one EXEC.
local function transfer(from, to, amount)
  repeat
    redis.call("WATCH", from, to)
    local balances = redis.call("MGET", from, to)
    if tonumber(balances[1]) < amount then return redis.call("UNWATCH") end
    redis.call("MULTI")
    redis.call("MSET", from, balances[1] - amount, to, balances[2] + amount)
  until redis.call("EXEC")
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
