#!lua flags=allow-oom
-- KEYS: a key, its guard and its misses. ARGV: a new token; the fill window in milliseconds; 1 if the write could be an
-- answer; 1 if it could be one of a fill's several; the token of the fill that it continues, 'new' if it begins one,
-- 'hit' if it follows one, or ''; a digest of what it writes; the longest pause within a fill. Returns a WriteClaim.
local key, guard, misses = unpack(KEYS)
local token, window, may_answer, partial, fill, digest, pause = unpack(ARGV)
local exists = redis.call('EXISTS', key) == 1
local held = redis.call('GET', guard)
local leased = held and held ~= 'no-row' and held:sub(1, 5) ~= 'miss-'
token = leased and held or held and held:match('^miss%-([^|]*)') or token
local origin, loaded = (exists and held or ''):match('^miss%-[^|]*|(%a+)|(%d+)|')

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local fields = {'witness', 'open', 'ends', 'suspects', 'until', 'digest', 'alike', 'since', 'born', 'deletes',
                'outdated', 'torn', 'torn_until', 'torn_ends'}
local known = {}
for place, value in ipairs(redis.call('HMGET', misses, unpack(fields))) do
  known[fields[place]] = value
end

local function answer()
  redis.call('HINCRBY', misses, 'open', -1)
  if known.witness ~= token and known.witness ~= 'miss-' .. token then
    return 'suspect'
  elseif known.ends and now > tonumber(known.ends) then
    redis.call('HSET', misses, 'open', 0)
    return 'unasked'
  elseif known.suspects == '0' or now > known['until'] + 1 then
    return 'answer'
  end
  local alike = digest == known.digest and known.alike + 1 or 1
  redis.call('HSET', misses, 'digest', digest, 'alike', alike)
  return alike > tonumber(known.suspects) and 'repeated' or 'suspect'
end

local standing = 'unasked'
if partial == '1' and fill == token and origin == 'loaded' then
  standing = 'continued'
elseif partial == '1' and fill ~= 'new' and known.torn == token and now <= tonumber(known.torn_until) then
  standing = 'torn'
  redis.call('HSET', misses, 'torn_until', math.min(known.torn_ends, math.max(known.torn_until, now + pause)))
elseif may_answer == '1' and tonumber(known.open or 0) > 0 then
  standing = answer()
elseif origin == 'loaded' and digest:sub(1, 1) == '=' and redis.pcall('GET', key) == digest:sub(2) then
  standing, known.since = 'unchanged', math.floor(loaded / 1000)
end

-- The client was told that there is no value, so its answer must not be added to the old one, or lose against it. But
-- what the application has written itself, such as a lock, makes way only for a fill of several commands.
if (standing == 'answer' or standing == 'repeated') and known.outdated == '1' and fill ~= 'hit' then
  redis.call('HSET', misses, 'outdated', 0)
  if (origin ~= 'own' and origin ~= 'edited') or (partial == '1' and (origin == 'edited' or fill == 'new')) then
    redis.call('UNLINK', key)
    exists, origin = false, nil
  end
end

if not leased then
  if not origin then
    redis.call('SET', guard, 'miss-' .. token .. (exists and '|unknown|0|' or ''), 'KEEPTTL')
    redis.call('PEXPIRE', guard, window, 'NX')
  end
  redis.call('PEXPIRE', guard, window, 'GT')
end
return {token, standing, exists and 1 or 0, tonumber(known.since or now - window), tonumber(known.born or now),
        tonumber(known.deletes or 0)}
