#include <fmt/core.h>

#include <algorithm>

#include "bench/backlog.h"
#include "bench/binlog_rig.h"
#include "bench/npm_reader.h"
#include "os/poll_until.h"

namespace freshet::bench {
namespace {

/// MariaDB writes one into a new file when InnoDB next flushes its log. The gate is slower for the commits before it.
enum class Checkpoint : std::uint8_t { awaited, not_awaited };

/// It is all of the last file.
class BinlogBacklog final : public Backlog {
 public:
  BinlogBacklog(mysql::Flavour flavour, std::int64_t transactions, Checkpoint checkpoint)
      : rows_(transactions * kRowsInATransaction), rig_(flavour, {.rows = rows_}) {
    rig_.execute(
        fmt::format("create procedure pile_up() begin declare step int default 0; while step < {0} do"
                    " update item set version = version + 1 where id between step * {1} + 1 and step * {1} + {1};"
                    " set step = step + 1; end while; end",
                    transactions, kRowsInATransaction));
    for_npm_ = rig_.mark_for_peer();
    if (flavour == mysql::Flavour::mariadb && checkpoint == Checkpoint::awaited) await_checkpoint();
    rig_.pause_follower();
    rig_.execute("call pile_up()");
    end_ = rig_.end_of_log();
  }

  BaseRig& rig() override { return rig_; }
  model::Position end() const override { return end_; }

  Duration drain_with_peer(std::size_t peer) override {
    if (peer == 1) return drain_with_npm(rig_, rows_, for_npm_);
    const mysql::LogFile file = list_log_files(rig_.database()).rbegin()->second;
    const os::TempDirectory copies;
    std::vector<std::string> command = rig_.database_server().client_command("mysqlbinlog");
    command.insert(command.end(),
                   {"--read-from-remote-server", "--raw", "--result-file=" + copies.path().string() + "/", file.name});
    const Duration taken = time_peer(command);
    if (file_size(copies.path() / file.name) != file.size)
      throw Error(command.front() + " did not copy all of the log");
    return taken;
  }

 private:
  void await_checkpoint() {
    const std::string file = list_log_files(rig_.database()).rbegin()->second.name;
    const auto has_come = [&] {
      const mysql::Result events = rig_.database().query(fmt::format("show binlog events in '{}'", file));
      return std::ranges::any_of(events.rows, [&file](const db::Values& event) { return event.at(5) == file; });
    };
    if (!os::poll_until(has_come, std::chrono::seconds(30))) throw Error("MariaDB wrote no checkpoint");
  }

  std::int64_t rows_;
  BinlogRig rig_;
  std::vector<std::string> for_npm_;
  model::Position end_;
};

Figure drain_after_a_new_file(const Options& options) {
  const std::int64_t transactions = options.scaled(BacklogRace().transactions);
  const std::int64_t rows = transactions * kRowsInATransaction;
  BinlogBacklog backlog(mysql::Flavour::mariadb, transactions, Checkpoint::not_awaited);
  const Drain drain = drain_with_freshet(backlog);
  return {.name = fmt::format("MariaDB backlog of {} rows, just after a new file", rows),
          .value = fmt::format("{:.0f}/s in {:.1f} MB", static_cast<double>(rows) / in_seconds(drain.backlog),
                               static_cast<double>(drain.memory) / 1e6)};
}

}  // namespace

Figures binlog_backlog(const Options& options) {
  Figures figures;
  for (const mysql::Flavour flavour : BinlogRig::flavours()) {
    const BacklogRace race{.server = std::string(name_of(flavour)),
                           .peers = {{flavour == mysql::Flavour::mysql ? "mysqlbinlog --raw" : "mariadb-binlog --raw"},
                                     {"the npm reader", 8}},
                           .make = [flavour](std::int64_t transactions) {
                             return std::make_unique<BinlogBacklog>(flavour, transactions, Checkpoint::awaited);
                           }};
    std::ranges::move(run_race(race, options), std::back_inserter(figures));
  }
  figures.push_back(drain_after_a_new_file(options));
  return figures;
}

}  // namespace freshet::bench
