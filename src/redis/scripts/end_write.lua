#!lua flags=allow-oom
-- KEYS: a key, its guard and its misses. ARGV: the fields of a WriteEnd, with its times in milliseconds. Returns 1 if
-- the write is kept, and 0 if the key is gone instead.
local key, guard, misses = unpack(KEYS)
local effect, source, token, deletes_seen, loaded_at, loaded_on, ttl, window, memory, tear, lingers = unpack(ARGV)
local held = redis.call('GET', guard)
local witness = held and held:match('^miss%-([^|]*)')
local origin, loaded, basis = (held or ''):match('^miss%-[^|]*|(%a+)|(%d+)|(.*)$')
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local open, deletes, torn_until = unpack(redis.call('HMGET', misses, 'open', 'deletes', 'torn_until'))
local is_missed = tonumber(open or 0) > 0

local overtaken = token ~= '' and (witness or held) ~= token
local kept = source ~= 'refused' and not overtaken
-- A value that has an origin already has made a write with NX lose, and is someone else's.
local has_lost = effect == 'create' and origin and origin ~= 'unknown'
if not kept or (source == 'loaded' and tonumber(deletes or 0) > tonumber(deletes_seen) and not has_lost) then
  kept = false
  redis.call('UNLINK', key)
end

-- A lease ends, so that its fill does not undo this. Its token stays, for the misses that have it as their witness.
if effect == 'erase' and held == 'no-row' then
  redis.call('UNLINK', guard)
elseif effect == 'erase' or (kept and token ~= '') then
  witness = witness or held
end

local expires = effect == 'erase' and -2 or redis.call('PEXPIRETIME', key)
if origin == 'unknown' and effect ~= 'create' and token ~= '' then
  origin = nil
end
if expires == -2 then
  origin = nil
elseif effect == 'shrink' or (effect == 'change' and origin and source ~= 'loaded') then
  origin = origin == 'loaded' and 'edited' or origin
elseif effect == 'replace' or (effect ~= 'expire' and not origin) then
  origin, loaded, basis = source, loaded_at, loaded_on
  if source == 'loaded' and expires == -1 then
    redis.call('PEXPIRE', key, ttl)
    expires = now + ttl
  end
elseif effect == 'change' and tonumber(loaded_at) < tonumber(loaded) then
  loaded = loaded_at
end

-- The guard lives as long as its value, and as the misses and the other writes that rely on it.
if witness then
  redis.call('SET', guard, 'miss-' .. witness .. (origin and '|' .. origin .. '|' .. loaded .. '|' .. basis or ''))
  if not origin or expires ~= -1 then
    redis.call('PEXPIRE', guard, math.max(origin and expires - now or 0, tonumber(is_missed and memory or window)))
  end
end

if tear ~= '0' and witness then
  redis.call('HSET', misses, 'format', 2, 'torn', witness, 'torn_until', now + tear, 'torn_ends', now + window)
  redis.call('PEXPIRE', misses, memory)
elseif effect == 'erase' and open then
  redis.call('HSET', misses, 'deletes', (deletes or 0) + 1, 'torn_until', 0)
elseif effect == 'erase' or not (is_missed or lingers == '1' or now <= tonumber(torn_until or 0)) then
  redis.call('UNLINK', misses)
end
return kept and 1 or 0
