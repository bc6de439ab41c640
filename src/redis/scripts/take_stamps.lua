#!lua
-- KEYS: stamps. ARGV: a random text, and their least life in milliseconds. Returns their values.
-- The time is in a new value since this may be a second try, after the first one's stamp was read and dropped.
local new = ARGV[1] .. redis.call('TIME')[2]
local values = {}
for index, stamp in ipairs(KEYS) do
  values[index] = redis.call('SET', stamp, new, 'NX', 'GET', 'PX', ARGV[2]) or new
  if values[index] ~= new then
    redis.call('PEXPIRE', stamp, ARGV[2], 'GT')
  end
end
return values
