#!lua
-- KEYS: those of BacklogKeys. ARGV: this server's run, a new generation, and the most bytes; then for each request its
-- number of writes, and each key and its write. Returns for each request its first id, or nil if there is no room.
local state, stream, overlay = unpack(KEYS)
local format, run, generation, bytes = unpack(redis.call('HMGET', state, 'format', 'run', 'generation', 'bytes'))
if format and format ~= '1' then
  return redis.error_reply('ERR the write-behind backlog is of a later release. Upgrade Freshet.')
end
-- Ids rise only within one stream on one server.
if run ~= ARGV[1] or redis.call('EXISTS', stream) == 0 then
  generation = ARGV[2]
  redis.call('HSET', state, 'format', 1, 'run', ARGV[1], 'generation', generation)
end
local ids, added, room, at = {}, 0, ARGV[3] - (bytes or 0), 4
while at <= #ARGV do
  local last, size, first = at + 2 * ARGV[at], 0, false
  for index = at + 1, last do
    size = size + #ARGV[index] + 64
  end
  if added + size <= room then
    added = added + size
    for index = at + 1, last, 2 do
      local id = redis.call('XADD', stream, '*', 'g', generation, 'k', ARGV[index], 'w', ARGV[index + 1])
      redis.call('HSET', overlay, ARGV[index], id .. ' ' .. ARGV[index + 1])
      first = first or id
    end
  end
  ids[#ids + 1] = first
  at = last + 1
end
redis.call('HINCRBY', state, 'bytes', added)
return ids
