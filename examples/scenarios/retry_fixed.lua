-- Holds with --crashes 1, and with more. Each deposit has an ID, and the script applies an ID only once.
local apply_once = [[
  if redis.call("SADD", KEYS[2], ARGV[1]) == 1 then redis.call("INCRBY", KEYS[1], ARGV[2]) end
]]

local function deposit()
  local id = "deposit " .. redlin.client()
  repeat
    local answered = pcall(redis.call, "EVAL", apply_once, 2, "balance", "applied", id, 10)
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
