#!lua flags=allow-oom
-- KEYS: the watermark, the manifest. ARGV: the expected watermark, the next one, the next manifest or '', and the
-- replication id or ''. Returns 1 if it wrote.
local expected, watermark, manifest, server = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

-- A proxy can keep the connection up while it moves to a replica that missed the latest deletes.
if server ~= '' and not redis.call('INFO', 'replication'):find('master_replid:' .. server, 1, true) then
  return 0
end

-- Bytes 1 to 20 are "v1 ERA " and bytes 21 to 36 are `begun`, which others may raise at any time.
local stored = redis.call('GET', KEYS[1]) or ''
if stored:sub(1, 20) ~= expected:sub(1, 20) or stored:sub(37) ~= expected:sub(37) then
  return 0
end
local begun = stored:sub(21, 36)
local same_era = stored:sub(1, 20) == watermark:sub(1, 20)
if same_era and #begun == 16 and begun:find('^%x+$') and begun > watermark:sub(21, 36) then
  watermark = stored:sub(1, 36) .. watermark:sub(37)
end

if manifest ~= '' then
  redis.call('SET', KEYS[2], manifest)
elseif redis.call('TOUCH', KEYS[2]) == 0 then
  return 0
end
redis.call('SET', KEYS[1], watermark)
return 1
