#!lua flags=allow-oom
-- KEYS: a key, its guard and its misses. ARGV: a new token; the fill window, and how long a miss is remembered, in
-- milliseconds; 1 if the key must be a string; '' or the time of the origin of a value that was too old. Returns the
-- witness's token, or 0, counting nothing, if the key is no string.
local key, guard, misses = unpack(KEYS)
local token, window, memory, must_be_string, hidden = unpack(ARGV)
local kind = redis.call('TYPE', key).ok
if must_be_string == '1' and kind ~= 'none' and kind ~= 'string' then
  return 0
end

-- Someone's lease serves as a witness too: it is unique, and an invalidation removes it.
local held = redis.call('GET', guard)
local outdated = kind ~= 'none' and hidden == ((held or ''):match('^miss%-[^|]*|%a+|(%d+)|') or '0')
if not held or held == 'no-row' then
  redis.call('SET', guard, 'miss-' .. token, 'PX', memory)
else
  token = held:match('^miss%-([^|]*)') or held
  if token ~= held and kind == 'none' then
    redis.call('SET', guard, 'miss-' .. token, 'PX', memory)
  elseif token ~= held then
    redis.call('PEXPIRE', guard, memory, 'GT')
  end
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local witness, open, ends, born = unpack(redis.call('HMGET', misses, 'witness', 'open', 'ends', 'born'))
-- Format 1 has no `ends`, and expires then.
open, ends = tonumber(open or 0), tonumber(ends or redis.call('PEXPIRETIME', misses))
if open == 0 or now > ends then
  open = 0
  redis.call('HSET', misses, 'suspects', 0, 'since', now, 'deletes', 0)
elseif witness ~= token and witness ~= 'miss-' .. token then
  redis.call('HSET', misses, 'suspects', open, 'until', ends, 'alike', 0, 'since', now, 'deletes', 0)
end
redis.call('HSET', misses, 'format', 2, 'witness', 'miss-' .. token, 'open', open + 1, 'ends', now + window,
           'born', born or now, 'outdated', outdated and 1 or 0)
redis.call('PEXPIRE', misses, memory)
return token
