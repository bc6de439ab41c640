#include <fmt/core.h>

#include <cstdlib>

#include "mysql/replication/binlog_reader.h"
#include "mysql/replication/positions.h"
#include "os/files.h"
#include "support/mysql/binlog_bytes.h"
#include "support/mysql/random_columns.h"
#include "support/mysql_deployment.h"
#include "support/property.h"

// Real events, damaged. With FRESHET_CORPUS set to a folder, the sound ones are left there for scripts/fuzz.

namespace freshet::support {
namespace {

using mysql::binlog::EventType;

class Corruption : public EngineTest {
 protected:
  static void write_all_kinds(MysqlDeployment& shop) {
    RandomColumns columns(7, is_mariadb(), {"utf8mb4", "latin1"});
    shop.sql("set sql_mode = ''");
    for (int table = 0; table < 12; ++table) {
      std::string create = fmt::format("create table t{} (id int, doc json", table);
      std::string insert =
          fmt::format("insert ignore into t{} set id = 1, doc = json_array(1, repeat('x', 99))", table);
      for (int column = 0; column < 9; ++column) {
        const RandomColumns::Column made = columns.next();
        create += fmt::format(", c{} {}", column, made.type);
        insert += fmt::format(", c{} = {}", column, made.value());
      }
      if (is_mariadb()) {
        shop.sql(fmt::format("set global log_bin_compress = {}, global mysql56_temporal_format = 1", table % 2));
      } else {
        shop.sql(fmt::format(
            "set binlog_transaction_compression = {}, binlog_row_value_options = partial_json, gtid_next = '{}'",
            table % 2, table % 3 == 0 ? "AUTOMATIC:tag" : "AUTOMATIC"));
      }
      shop.sql(
          fmt::format("{0}); xa start 'x'; {1}; xa end 'x'; xa prepare 'x'; xa commit 'x';"
                      "update t{2} set doc = json_set(doc, '$[0]', 2); delete from t{2}",
                      create, insert, table));
    }
  }

  /// One recording for each transaction, which begins with the log's format.
  static Keys record_log(MysqlDeployment& shop) {
    const auto connection = shop.connect();
    const mysql::Result end = connection->query(log_status_statement(*connection));
    mysql::BinlogReader dump({.connect = {.url = shop.source_url}, .file = end.text(0, 0), .position = 4});
    mysql::binlog::EventFrames frames;
    std::string format;
    Keys recordings;
    while (frames.end() < log_end(end)) {
      const std::optional<mysql::binlog::Event> event = frames.read(dump.next(now() + kPatience).value());
      if (!event) continue;
      const EventType type = event->type;
      if (type == EventType::format_description)
        format = recorded_event(type, event->body.substr(0, event->body.size() - 4));
      if (type == EventType::mariadb_gtid || type == EventType::gtid || type == EventType::tagged_gtid)
        recordings.push_back(format);
      if (!recordings.empty() && event->body.size() <= 0xffff) recordings.back() += recorded_event(type, event->body);
    }
    return recordings;
  }
};

TEST_P(Corruption, GivesAnErrorOrChangesButNeverACrash) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  write_all_kinds(shop);
  const Keys recordings = record_log(shop);
  std::size_t changes = 0;
  for (std::size_t index = 0; index < recordings.size(); ++index) {
    changes += decode_recording(recordings[index]);
    if (const char* corpus = std::getenv("FRESHET_CORPUS")) {
      os::write_file(fmt::format("{}/{}-{}", corpus, testing::PrintToString(GetParam()), index), recordings[index]);
    }
  }
  EXPECT_GE(changes, 30);

  int refused = 0;
  check_property(
      [&] {
        try {
          decode_recording(pick_corruption(recordings[pick_index(recordings.size())]));
        } catch (const FormatError&) {
          ++refused;
        }
      },
      3000);
  EXPECT_GT(refused, 1000);
}

INSTANTIATE_TEST_SUITE_P(On, Corruption, testing::Values(Engine::mariadb, Engine::mysql_with_gtids),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
