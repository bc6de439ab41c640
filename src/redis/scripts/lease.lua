#!lua
-- KEYS: each key and its guard, then perhaps the watermark. ARGV: the lease, its life in milliseconds, the keys' type,
-- and '' or the time up to which a cached value is outdated. Returns for each key 1 (taken), 0 (busy) or -1 (of another
-- type), then the watermark.
local result = {}
local outdated = tonumber(ARGV[4])
for index = 1, #KEYS - 1, 2 do
  local kind, guard = redis.call('TYPE', KEYS[index]).ok, KEYS[index + 1]
  local held = redis.call('GET', guard) or 'miss-'
  local origin, loaded = held:match('^miss%-[^|]*|(%a+)|(%d+)|')
  local cached = kind ~= 'none' or held == 'no-row' or origin == 'absent'
  if kind ~= 'none' and kind ~= ARGV[3] then
    result[#result + 1] = -1
  elseif held ~= 'no-row' and held:sub(1, 5) ~= 'miss-' then
    -- The lease is there already if this is a second try after a lost reply.
    result[#result + 1] = held == ARGV[1] and 1 or 0
  elseif cached and not (outdated and tonumber(loaded or 0) <= outdated) then
    result[#result + 1] = 0
  else
    redis.call('SET', guard, ARGV[1], 'PX', ARGV[2])
    result[#result + 1] = 1
  end
end
if #KEYS % 2 == 1 then
  result[#result + 1] = redis.call('GET', KEYS[#KEYS]) or ''
end
return result
