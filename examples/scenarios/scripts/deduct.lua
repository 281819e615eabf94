local stock = tonumber(redis.call("GET", KEYS[1]))
if stock <= 0 then return 0 end
redis.call("SET", KEYS[1], stock - 1)
return 1
