#!lua
-- KEYS: the watermark, then each key and its guard. ARGV: the lease, and its life in milliseconds.
-- Returns the watermark, then for each key 1 (taken), 0 (busy) or -1 (not a string).
local result = {''}
for index = 2, #KEYS, 2 do
  local kind, guard = redis.call('TYPE', KEYS[index]).ok, KEYS[index + 1]
  if kind ~= 'none' then
    result[#result + 1] = kind == 'string' and 0 or -1
  -- The lease is there already if this is a second try after a lost reply.
  elseif redis.call('SET', guard, ARGV[1], 'NX', 'PX', ARGV[2]) or redis.call('GET', guard) == ARGV[1] then
    result[#result + 1] = 1
  else
    result[#result + 1] = 0
  end
end
result[1] = redis.call('GET', KEYS[1]) or ''
return result
