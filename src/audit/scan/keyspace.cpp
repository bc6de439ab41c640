#include "audit/scan/keyspace.h"

#include "base/random.h"
#include "model/fields.h"
#include "model/guard.h"
#include "redis/store/commands.h"

namespace freshet::audit {
namespace {

using EntryKind = KeyState::Kind;

constexpr std::uint64_t kGuessedFieldBytes = 160;

redis::Endpoint untouching(redis::Endpoint endpoint) {
  endpoint.no_touch = true;
  return endpoint;
}

EntryKind kind_named(std::string_view type) {
  if (type == "string") return EntryKind::string;
  if (type == "hash") return EntryKind::hash;
  return type == "none" ? EntryKind::nothing : EntryKind::other;
}

/// -1 is no TTL, and -2 no key.
void take_ttl(KeyState& entry, const redis::Reply& reply) {
  entry.ttl = reply.integer < 0 ? std::nullopt : std::optional(Millis(reply.integer));
  if (reply.integer == -2) entry.kind = EntryKind::nothing;
}

/// Nothing if a key has changed its type since it was looked at.
std::optional<std::vector<redis::Reply>> run_typed(redis::Client& client, const redis::Pipeline& pipeline) {
  try {
    return pipeline.commands() == 0 ? std::vector<redis::Reply>() : client.run(pipeline);
  } catch (const redis::CommandError& error) {
    if (std::string_view(error.what()).find("WRONGTYPE") == std::string_view::npos) throw;
    return std::nullopt;
  }
}

/// Has `ask` add commands for each entry, and then gives `take` the first of that entry's replies, if it asked any.
template <class Ask, class Take>
void for_entries(redis::Client& client, Keyspace::Keys keys, std::span<KeyState> entries, const Ask& ask,
                 const Take& take) {
  redis::Pipeline pipeline;
  std::vector<std::size_t> ends;
  ends.reserve(keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    ask(pipeline, keys[index], entries[index]);
    ends.push_back(pipeline.commands());
  }
  std::optional<std::vector<redis::Reply>> replies = run_typed(client, pipeline);
  for (std::size_t index = 0, first = 0; index < keys.size(); first = ends[index++]) {
    if (first == ends[index]) continue;
    if (replies) {
      take(std::span(*replies).subspan(first), entries[index]);
    } else if (keys.size() == 1) {
      entries[index] = {};
    } else {
      for_entries(client, keys.subspan(index, 1), entries.subspan(index, 1), ask, take);
    }
  }
}

}  // namespace

Keyspace::Keyspace(const redis::Endpoint& endpoint, std::string_view name)
    : client_(untouching(endpoint), std::chrono::seconds(10)), backlog_(name) {}

std::vector<KeyState> Keyspace::measure(Keys keys) {
  std::vector<KeyState> entries(keys.size());
  for_entries(
      client_, keys, entries,
      [](redis::Pipeline& pipeline, const std::string& key, const KeyState&) {
        pipeline.add({"TYPE", key}).add({"PTTL", key});
      },
      [](std::span<redis::Reply> replies, KeyState& entry) {
        entry.kind = kind_named(replies[0].text);
        take_ttl(entry, replies[1]);
      });
  for_entries(
      client_, keys, entries,
      [](redis::Pipeline& pipeline, const std::string& key, const KeyState& entry) {
        if (entry.kind == EntryKind::string) pipeline.add({"STRLEN", key});
        if (entry.kind == EntryKind::hash) pipeline.add({"HLEN", key});
        if (entry.kind != EntryKind::nothing) return;
        const std::string guard = model::guard_key(key);
        pipeline.add({"GET", guard}).add({"PTTL", guard});
      },
      [](std::span<redis::Reply> replies, KeyState& entry) {
        entry.size =
            static_cast<std::uint64_t>(replies[0].integer) * (entry.kind == EntryKind::hash ? kGuessedFieldBytes : 1);
        if (replies[0].text != model::kNoRow) return;
        entry.kind = EntryKind::absence;
        take_ttl(entry, replies[1]);
      });
  return entries;
}

void Keyspace::fetch(Keys keys, std::span<KeyState> entries) {
  for_entries(
      client_, keys, entries,
      [](redis::Pipeline& pipeline, const std::string& key, const KeyState& entry) {
        if (entry.kind == EntryKind::string) pipeline.add({"GET", key});
        if (entry.kind == EntryKind::hash) pipeline.add({"HGETALL", key});
      },
      [](std::span<redis::Reply> replies, KeyState& entry) {
        redis::Reply& reply = replies[0];
        entry.value = std::move(reply.text);
        for (std::size_t index = 0; index < reply.elements.size(); index += 2) {
          model::append_field(entry.value, reply.elements[index].text, element(reply, index + 1).text);
        }
        if (reply.type != redis::Reply::Type::bulk && reply.elements.empty()) entry = {};
      });
}

std::vector<bool> Keyspace::pending(Keys keys) {
  redis::Pipeline pipeline;
  backlog_.add_overlays(pipeline, std::vector<std::string_view>(keys.begin(), keys.end()));
  const std::vector<redis::Reply> replies = client_.run(pipeline);
  std::vector<bool> shown(keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    shown[index] = element(replies.front(), index).type != redis::Reply::Type::null;
  }
  return shown;
}

bool Keyspace::has_dead_letter(std::string_view key) {
  redis::Pipeline pipeline;
  pipeline.add({"HMGET", backlog_.latest, key});
  return element(client_.run(pipeline).front(), 0).type != redis::Reply::Type::null;
}

void Keyspace::invalidate(Keys keys) {
  redis::Pipeline pipeline;
  for (const std::string& key : keys) add_unlink(pipeline, {&key, 1});
  if (pipeline.commands() > 0) client_.run(pipeline);
}

void Keyspace::expire(Keys keys, Millis ttl) {
  redis::Pipeline pipeline;
  const auto longest = static_cast<std::uint64_t>(ttl.count());
  for (const std::string& key : keys) {
    pipeline.add({"PEXPIRE", key, std::to_string(longest - random_number() % (longest / 2 + 1)), "NX"});
  }
  if (pipeline.commands() > 0) client_.run(pipeline);
}

}  // namespace freshet::audit
