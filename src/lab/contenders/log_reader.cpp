#include "lab/contenders/log_reader.h"

#include <algorithm>

#include "base/log.h"

namespace freshet::lab {
namespace {

redis::Pipeline commands_for(const model::Batch& batch, const Site& site, const Conditions& conditions, bool refresh) {
  redis::Pipeline pipeline;
  for (const model::Entry& entry : batch.entries) {
    for (const model::Change& change : entry.changes) {
      if (change.kind != model::Change::Kind::update) continue;
      const auto column = [&change](std::string_view name) {
        const std::vector<std::string>& names = change.relation->columns;
        const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
        return version_in(change.text(change.after.at(place)));
      };
      const std::string key = site.key(static_cast<RowId>(column("id")));
      if (refresh) {
        pipeline.add(
            {"SET", key, value_of(column("version"), conditions.width), "PX", std::to_string(conditions.ttl.count())});
      } else {
        pipeline.add({"UNLINK", key});
      }
    }
  }
  return pipeline;
}

}  // namespace

void read_log_plainly(Site& site, const Conditions& conditions, bool refresh,
                      const std::function<std::unique_ptr<db::Database>()>& open, const std::stop_token& stop) {
  model::Offset done = 0;
  for (Millis pause{}; sleep_unless_stopped(pause, stop); pause = Millis(100)) {
    try {
      const std::unique_ptr<db::Database> database = open();
      const std::unique_ptr<db::ChangeLog> changes = database->follow({.from = done});
      done = std::max(done, changes->start());
      while (!stop.stop_requested()) {
        const model::Batch batch = changes->take(now() + Millis(100));
        const redis::Pipeline pipeline = commands_for(batch, site, conditions, refresh);
        if (pipeline.commands() > 0) site.redis().run(pipeline);
        done = std::max(done, batch.through);
        changes->confirm(done);
      }
    } catch (const FormatError&) {
      throw;
    } catch (const Error& error) {
      log::debug("the log reader is starting again: {}", error.what());
    }
  }
}

}  // namespace freshet::lab
