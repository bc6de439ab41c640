#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "base/output.h"
#include "cli/commands.h"
#include "drivers/drivers.h"
#include "redis/store/backlog.h"
#include "write_behind/flush_table.h"
#include "write_behind/ledger.h"

namespace freshet::cli {
namespace {

using EachLetter = std::function<void(const redis::DeadLetter&)>;

/// Leaves out those that come meanwhile, as one that is retried may.
void for_all_letters(redis::Backlog& backlog, const EachLetter& each) {
  constexpr std::size_t kPage = 100;
  std::uint64_t left = backlog.state().dead_letters;
  for (std::string first = "-"; left > 0;) {
    const std::vector<redis::DeadLetter> page = backlog.dead_letters(first, "+", std::min<std::uint64_t>(kPage, left));
    if (page.empty()) return;
    std::ranges::for_each(page, each);
    left -= page.size();
    first = "(" + page.back().id.text();
  }
}

std::vector<redis::DeadLetter> find_letters(redis::Backlog& backlog, const std::vector<std::string>& ids) {
  std::vector<redis::DeadLetter> letters;
  for (const std::string& id : ids) {
    try {
      const std::string exact = model::EntryId::parse(id).text();
      std::ranges::move(backlog.dead_letters(exact, exact, 1), std::back_inserter(letters));
      if (letters.empty() || letters.back().id.text() != exact)
        throw FormatError(fmt::format("there is no dead letter {}", exact));
    } catch (const FormatError& error) {
      throw ConfigError(fmt::format("{}. `freshet dead-letters` lists them.", error.what()));
    }
  }
  return letters;
}

void for_chosen_letters(redis::Backlog& backlog, const std::vector<std::string>& ids, const EachLetter& each) {
  if (ids.empty()) return for_all_letters(backlog, each);
  std::ranges::for_each(find_letters(backlog, ids), each);
}

ExitStatus retry_letters(redis::Backlog& backlog, const DeadLetterOptions& options) {
  using enum redis::Retry;
  // Even where Redis has no record of later writes, the letters themselves show some.
  std::map<std::string, model::EntryId> newest;
  for_all_letters(backlog, [&](const redis::DeadLetter& letter) { newest[letter.write.key] = letter.id; });
  std::map<redis::Retry, std::uint64_t> counts;
  for_chosen_letters(backlog, options.ids, [&](const redis::DeadLetter& letter) {
    const std::string& key = letter.write.key;
    const redis::Retry done = letter.id < newest[key] ? superseded : backlog.retry(letter, options.force);
    ++counts[done];
    if (done == superseded)
      print_line("Skipped {}: a later write to {} has superseded it.", letter.id.text(), quoted(key));
    if (done == unknown)
      print_line("Skipped {}: a later write to {} may have superseded it.", letter.id.text(), quoted(key));
  });
  print_line("Put {} at the end of the backlog.", counted(counts[queued], "write"));
  if (counts[superseded] > 0) print_line("A superseded write stays a dead letter until `freshet dead-letters drop`.");
  if (counts[unknown] == 0) return ExitStatus::fine;
  print_line(
      "Freshet cannot tell for {}, from before a restart or failover of Redis, or an upgrade. Look at the row, "
      "and if the write is still wanted, retry it with --force.",
      counted(counts[unknown], "dead letter"));
  return ExitStatus::finding;
}

/// It moves the mark as a flusher does for a refusal, and whichever flusher runs next does the rest.
/// Nothing if the mark has moved meanwhile.
std::optional<ExitStatus> try_to_skip(const config::Config& config, const model::BacklogEntry& entry) {
  const write_behind::FlushTable table(config.name, db::dialect_of(config.source_url));
  const Instant deadline = now() + std::chrono::seconds(30);
  const std::unique_ptr<db::WriteSession> session = drivers::open_write_session(config, deadline, false);
  const model::FlushMark mark = table.read(*session, entry.generation, deadline);
  if (!write_behind::Ledger(mark).owes(entry))
    throw Error(fmt::format("the write to {} has been dealt with already", quoted(entry.write.key)));
  // A flusher moves the mark each time that it tries the write again.
  if (!table.begin_move(*session, mark, write_behind::refusing(mark, entry, "it was skipped by hand"), deadline))
    return std::nullopt;
  session->commit();
  print_line("The write to {} becomes a dead letter.", quoted(entry.write.key));
  return ExitStatus::fine;
}

ExitStatus skip_oldest(const config::Config& config, redis::Backlog& backlog) {
  const std::vector<model::BacklogEntry> oldest = backlog.oldest(1);
  if (oldest.empty()) throw Error("the backlog is empty");
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    if (const std::optional<ExitStatus> status = try_to_skip(config, oldest.front())) return *status;
  }
  throw Error("the flusher keeps moving the mark. Try again.");
}

void print_letter(const redis::DeadLetter& letter, bool json) {
  const auto& [key, value] = letter.write;
  if (!json)
    return print_line("{}  {} {}{}  {}", letter.id.text(), value ? "SET" : "DEL", quoted(key),
                      value ? " " + quoted(*value) : "", letter.reason);
  nlohmann::ordered_json line{{"id", letter.id.text()}, {"reason", letter.reason}};
  for (const auto& [name, bytes] : {std::pair("key", model::Value(key)), {"value", value}}) {
    const bool is_text = !bytes || is_utf8(*bytes);
    line[is_text ? name : std::string(name) + "_hex"] =
        !bytes ? nlohmann::ordered_json() : nlohmann::ordered_json(is_text ? *bytes : hex(*bytes));
  }
  print_text(line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace

ExitStatus dead_letters_command(const config::Config& config, const DeadLetterOptions& options) {
  if (options.force && options.action != "retry") throw ConfigError("--force is for `dead-letters retry` alone.");
  redis::Backlog backlog(config.redis, config.name);
  if (options.action == "skip") {
    if (options.all || !options.ids.empty())
      throw ConfigError("`dead-letters skip` is for the oldest write alone. Give it no ids.");
    return skip_oldest(config, backlog);
  }
  const bool lists = options.action == "list";
  if (!lists && options.all != options.ids.empty()) {
    throw ConfigError(
        fmt::format("`dead-letters {}` takes either ids or --all. `freshet dead-letters` lists them.", options.action));
  }
  if (options.action == "retry") return retry_letters(backlog, options);
  std::uint64_t count = 0;
  for_chosen_letters(backlog, options.ids, [&](const redis::DeadLetter& letter) {
    if (lists) print_letter(letter, options.json);
    if (lists || backlog.drop(letter)) ++count;
  });
  if (options.action == "drop") print_line("Dropped {}.", counted(count, "dead letter"));
  if (lists && !options.json) print_line("{}.", counted(count, "dead letter"));
  return lists && count > 0 ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace freshet::cli
