#include "mysql/query/write_session.h"

#include <fmt/core.h>

#include <set>

#include "base/log.h"
#include "base/text.h"
#include "db/database.h"
#include "db/load_limit.h"
#include "mysql/client/error_packet.h"
#include "mysql/client/prepared.h"
#include "mysql/schema/sql_tokenizer.h"

namespace freshet::mysql {
namespace {

constexpr std::int64_t kIdleSeconds = 30;

/// Whether the row is to blame, and not the server, the schema or a grant, which someone can mend while it waits.
/// ErrorPacket::is_imitation() must know each of these codes.
bool is_refusal(const SqlError& error) {
  static const std::set<unsigned> passing{
      3,    1021, 1026, 1030, 1037, 1038, 1041, 1114, 1135, 1180, 1197, 1206, 1598, 1637,  // Out of disk or memory.
      1036, 1047, 1223, 1290, 1792, 1836, 3100, 3101,                                      // Read-only, or not ready.
      1054, 1064, 1136, 1305, 1370, 1412, 1449, 1615,  // The statement does not fit.
      1226, 1317, 1461, 3572};                         // Limited, or interrupted.
  return !error.timed_out() && !error.denied() && !error.missing() && !passing.contains(error.code());
}

class WriteSession final : public db::WriteSession {
 public:
  explicit WriteSession(const db::WriteSessionOptions& options)
      : connection_({.url = options.url, .deadline = options.deadline, .count_matches = true}),
        yields_(options.yields) {
    // The timeout ends a transaction whose process has frozen.
    const Result packet =
        connection_.query(fmt::format("set wait_timeout = {}; select @@max_allowed_packet", kIdleSeconds));
    longest_text_ = packet.number(0, 0) - 1024;
  }

  std::vector<db::Written> begin(std::span<const db::Write> writes, Instant deadline) override {
    connection_.set_deadline(db::LoadLimit::answer_deadline(deadline));
    connection_.require_primary();
    const auto left = std::chrono::floor<std::chrono::seconds>(deadline - now()).count();
    const std::int64_t yield = hurries_ && connection_.flavour() == Flavour::mariadb ? 0 : 1;
    const std::int64_t wait = yields_ ? yield : std::max<std::int64_t>(1, left);
    // A flusher that is paused in a transaction holds up all others, and the rows that it has written.
    const std::int64_t idle = yields_ ? db::kLeaderSilence.count() : kIdleSeconds;
    attempt([&] {
      return connection_.query(fmt::format(
          "set innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, wait_timeout = {1}; begin", wait, idle));
    });
    return run(writes);
  }

  std::vector<db::Written> run(std::span<const db::Write> writes) override {
    return attempt([&] {
      std::vector<db::Written> written;
      while (written.size() < writes.size()) send_some(writes.subspan(written.size()), written);
      return written;
    });
  }

  void commit() override {
    attempt([this] { return end("commit"); });
  }

  void rollback() override { end("rollback"); }

  Failure failure() const override { return failure_; }
  void hurry(bool hurried) override { hurries_ = hurried; }

  void check(const db::SqlTemplate& sql, Instant deadline) override {
    connection_.set_deadline(deadline);
    attempt([&] { return connection_.query("set lock_wait_timeout = 1;" + Prepared(sql, "freshet_check").prepare()); });
  }

 private:
  Result end(std::string_view how) {
    return connection_.query(fmt::format("{}; set wait_timeout = {}", how, kIdleSeconds));
  }

  std::string text_of(const db::Write& write) {
    std::vector<std::string> literals;
    literals.reserve(write.arguments.size());
    for (const auto& [value, raw, json] : write.arguments) {
      // As text, 1 would be the character, which a BIT cannot hold.
      literals.push_back(!value ? "null" : json == "true" || json == "false" ? *value : untyped_literal(*value));
    }
    std::string text = prepared_.get(*write.sql).execute(literals);
    // The server would end the session, which looks like an outage, and so the write would be tried for ever.
    if (text.size() > longest_text_) throw SqlError("the value is over half of the server's max_allowed_packet", 1153);
    return text;
  }

  /// Sends the first of `writes`, and those after it that go in the same round trip.
  void send_some(std::span<const db::Write> writes, std::vector<db::Written>& written) {
    constexpr std::size_t kUsualText = 256 * std::size_t{1024};
    failure_.place = written.size();
    std::string text = text_of(writes.front());
    std::size_t count = 1;
    for (; count < writes.size() && prepared_.has(*writes[count].sql); ++count) {
      failure_.place = written.size() + count;
      const std::string next = text_of(writes[count]);
      if (text.size() + next.size() >= std::min(kUsualText, longest_text_)) break;
      text.append(";").append(next);
    }
    std::vector<Result> results;
    try {
      results = connection_.query_each(text);
    } catch (const SqlError&) {
      failure_.place = written.size() + std::min(connection_.statements_done() / 2, count - 1);
      const auto calls = [](const db::Write& write) { return is_call(*write.sql); };
      if (count > 1 && std::ranges::any_of(writes.first(count), calls)) failure_.place.reset();
      throw;
    }
    for (std::size_t index = 0; index < count; ++index) {
      // Only a procedure gives more results than one, and it does not say what it matched.
      if (results.size() != 2 * count) {
        written.push_back({.matched = true});
        continue;
      }
      Result& result = results[2 * index + 1];
      const bool matched = result.changed > 0 || !result.rows.empty() || is_call(*writes[index].sql);
      written.push_back({matched, std::move(result.rows)});
    }
  }

  static bool is_call(const db::SqlTemplate& sql) { return SqlTokenizer(sql.text()).take("call"); }

  template <class Work>
  auto attempt(const Work& work) -> decltype(work()) {
    try {
      failure_ = {};
      return work();
    } catch (const SqlError& error) {
      failure_.by_lock = error.timed_out();
      try {
        rollback();
      } catch (const ConnectionError& loss) {
        // The refusal stands, and the transaction has gone with its session.
        if (error.code() != kSignalled) throw;
        log::debug("after a SIGNAL: {}", loss.what());
      }
      // The host's name may by now be that of a new primary, which only a new connection reaches.
      if (error.read_only()) throw ConnectionError(error.what());
      if (is_refusal(error)) throw model::Refused(error.what());
      throw;
    }
  }

  Connection connection_;
  PreparedSet prepared_{connection_};
  bool yields_;
  bool hurries_ = false;
  Failure failure_;
  std::size_t longest_text_ = 0;
};

}  // namespace

std::unique_ptr<db::WriteSession> open_write_session(const db::WriteSessionOptions& options) {
  return std::make_unique<WriteSession>(options);
}

}  // namespace freshet::mysql
