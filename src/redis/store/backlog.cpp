#include "redis/store/backlog.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/guard.h"
#include "redis/scripts/backlog_state.lua.h"
#include "redis/scripts/defer.lua.h"
#include "redis/scripts/drop_dead_letter.lua.h"
#include "redis/scripts/retry_dead_letter.lua.h"
#include "redis/scripts/settle.lua.h"
#include "redis/scripts/take_turn.lua.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

using model::EntryId;

// A stored write is "S" and the value, or "D".
model::Value read_stored_write(std::string_view write) {
  if (write == "D") return std::nullopt;
  if (!write.starts_with('S')) throw FormatError("the write-behind backlog has an entry that Freshet did not write");
  return std::string(write.substr(1));
}

/// The value of a stream entry's field, by its place.
const std::string& field_of(const Reply& entry, std::size_t place) {
  return element(element(entry, 1), 2 * place + 1).text;
}

model::KeyWrite write_of(const Reply& entry) {
  return {field_of(entry, 1), read_stored_write(field_of(entry, 2))};
}

EntryId id_of(const Reply& entry) {
  return EntryId::parse(element(entry, 0).text);
}

void require_known_format(const Reply& format) {
  if (format.type == Reply::Type::null || format.text == "1") return;
  throw ConfigError("the write-behind backlog is of a later release. Upgrade Freshet.");
}

}  // namespace

BacklogKeys::BacklogKeys(std::string_view name) {
  // There is one backlog. Its keys have a number all the same, so that it can be split without a migration.
  const std::string prefix = fmt::format("{}{}:{{behind:0}}:", model::kOwnPrefix, name);
  state = prefix + "state";
  stream = prefix + "stream";
  overlay = prefix + "overlay";
  dead = prefix + "dead";
  latest = prefix + "latest";
  turn = prefix + "turn";
}

void BacklogKeys::begin_script(Pipeline& pipeline, std::string_view script, std::size_t arguments) const {
  pipeline.begin_script(script, 5, arguments);
  for (const std::string* key : {&state, &stream, &overlay, &dead, &latest}) pipeline.argument(*key);
}

void BacklogKeys::add_defer(Pipeline& pipeline, std::span<const Request> requests, const Terms& terms) const {
  std::size_t arguments = 3;
  for (const Request& request : requests) arguments += 1 + 2 * request.size();
  begin_script(pipeline, embedded::defer_lua, arguments);
  pipeline.argument(terms.run);
  pipeline.argument(model::new_lease());
  pipeline.argument(std::to_string(terms.most_bytes));
  for (const Request& request : requests) {
    pipeline.argument(std::to_string(request.size()));
    for (const model::KeyWrite* write : request) {
      pipeline.argument(write->key);
      pipeline.argument(write->value ? "S" + *write->value : "D");
    }
  }
}

void BacklogKeys::add_overlays(Pipeline& pipeline, model::FillStore::Keys keys) const {
  pipeline.begin(2 + keys.size());
  pipeline.argument("HMGET");
  pipeline.argument(overlay);
  for (const std::string_view key : keys) pipeline.argument(key);
}

std::optional<model::Value> BacklogKeys::read_overlay(const Reply& reply) {
  if (reply.type == Reply::Type::null) return std::nullopt;
  return std::make_optional(read_stored_write(std::string_view(reply.text).substr(reply.text.find(' ') + 1)));
}

Backlog::Backlog(Endpoint endpoint, std::string_view name)
    : client_(std::move(endpoint), std::chrono::seconds(5)), keys_(name) {}

std::vector<model::BacklogEntry> Backlog::after(EntryId id, std::size_t count) {
  const std::vector<Reply> replies =
      client_.run(Pipeline()
                      .add({"XRANGE", keys_.stream, "(" + id.text(), "+", "COUNT", std::to_string(count)})
                      .add({"HGET", keys_.state, "format"}));
  require_known_format(replies[1]);
  std::vector<model::BacklogEntry> entries;
  entries.reserve(replies[0].elements.size());
  for (const Reply& entry : replies[0].elements) entries.push_back({field_of(entry, 0), id_of(entry), write_of(entry)});
  return entries;
}

void Backlog::settle(const model::Settlement& settlement) {
  const auto& [generation, last, refusal, first, kept] = settlement;
  Pipeline pipeline;
  keys_.begin_script(pipeline, embedded::settle_lua, 4 + kept.size());
  for (const std::string& argument : {generation, last.text(), refusal, first.text()}) pipeline.argument(argument);
  for (const EntryId& id : kept) pipeline.argument(id.text());
  client_.run(pipeline);
}

bool Backlog::take_turn(std::string_view flusher, Millis life) {
  Pipeline pipeline;
  pipeline.add({"EVAL", embedded::take_turn_lua, "1", keys_.turn, flusher, std::to_string(life.count())});
  return client_.run(pipeline).front().integer == 1;
}

BacklogState Backlog::state() {
  Pipeline pipeline;
  keys_.add_state(pipeline);
  return BacklogKeys::read_state(client_.run(pipeline));
}

void BacklogKeys::add_state(Pipeline& pipeline) const {
  begin_script(pipeline, embedded::backlog_state_lua, 0);
  pipeline.add({"TIME"});
}

BacklogState BacklogKeys::read_state(std::span<const Reply> replies) {
  const auto id_at = [&](std::size_t place) {
    const std::string& text = element(replies[0], place).text;
    return text.empty() ? std::nullopt : std::optional(EntryId::parse(text));
  };
  const auto count_at = [&](std::size_t place) {
    return static_cast<std::uint64_t>(element(replies[0], place).integer);
  };
  require_known_format(element(replies[0], 0));
  return {count_at(1), count_at(2), count_at(3), id_at(4), id_at(5), id_at(6), time_in(replies[1])};
}

std::vector<DeadLetter> Backlog::dead_letters(std::string_view first, std::string_view last, std::size_t count) {
  const std::vector<Reply> replies =
      client_.run(Pipeline()
                      .add({"XRANGE", keys_.dead, first, last, "COUNT", std::to_string(count)})
                      .add({"HGET", keys_.state, "format"}));
  require_known_format(replies[1]);
  std::vector<DeadLetter> letters;
  letters.reserve(replies[0].elements.size());
  for (const Reply& entry : replies[0].elements) {
    letters.push_back({id_of(entry), write_of(entry), field_of(entry, 3)});
  }
  return letters;
}

Retry Backlog::retry(const DeadLetter& letter, bool even_if_unknown) {
  const std::string outcome = client_.use(keys_.state, [&](Connection& connection) {
    const std::string run = info_field(connection.call({"INFO", "server"}).text, "run_id");
    Pipeline pipeline;
    keys_.begin_script(pipeline, embedded::retry_dead_letter_lua, 4);
    pipeline.argument(letter.id.text());
    pipeline.argument(run);
    pipeline.argument(model::new_lease());
    pipeline.argument(even_if_unknown ? "1" : "0");
    return connection.run(pipeline).front().text;
  });
  if (outcome == "queued") return Retry::queued;
  if (outcome == "superseded") return Retry::superseded;
  return outcome == "gone" ? Retry::gone : Retry::unknown;
}

bool Backlog::drop(const DeadLetter& letter) {
  Pipeline pipeline;
  keys_.begin_script(pipeline, embedded::drop_dead_letter_lua, 1);
  pipeline.argument(letter.id.text());
  return client_.run(pipeline).front().integer == 1;
}

Durability Backlog::durability() {
  Pipeline questions;
  Durability::add_questions(questions);
  return Durability::read(client_.use(keys_.state, [&](Connection& connection) { return connection.run(questions); }));
}

void Backlog::try_wait() {
  client_.use(keys_.state, [](Connection& connection) { return connection.call({"WAIT", "0", "1"}); });
}

std::string Backlog::eviction_problem() {
  const std::string policy = info_field(
      client_.use(keys_.state, [](Connection& connection) { return connection.call({"INFO", "memory"}); }).text,
      "maxmemory_policy");
  if (!policy.starts_with("allkeys-")) return {};
  return fmt::format(
      "Redis's maxmemory-policy is {}, which can evict writes that are yet to reach SQL. Make it volatile-lru or "
      "noeviction, or use write_mode = \"through\".",
      one_line(policy));
}

}  // namespace freshet::redis
