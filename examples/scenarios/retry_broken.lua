-- Needs --crashes 1. With no reply, the client cannot know whether INCRBY ran, and it sends it again.
local function deposit()
  repeat
    local answered = pcall(redis.call, "INCRBY", "balance", 10)
  until answered
end

return {
  setup = function() redis.call("SET", "balance", 0) end,
  clients = { deposit, deposit },
  check = function(_, died)
    local balance = tonumber(redis.call("GET", "balance"))
    assert(balance <= 20, "a deposit was counted twice")
    assert(balance == 20 or died[1] or died[2], "a deposit was lost")
  end,
}
