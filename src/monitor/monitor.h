#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "audit/watch/watch.h"
#include "config/gateway_options.h"
#include "journal/questions.h"
#include "monitor/http/http_server.h"
#include "monitor/page/history.h"
#include "monitor/view.h"

namespace freshet::monitor {

struct MonitorOptions {
  config::Listen listen;
  std::function<ProcessState()> process;
};

/// For a Subject's rules. What it gives may refer to what it owns.
using OpenSource = std::function<std::unique_ptr<db::Source>(const std::stop_token&)>;

/// Serves the metrics, the health checks and the status page, from construction to destruction.
class Monitor {
 public:
  /// It is listening when this returns. `journal` must outlive it. Throws ConnectionError.
  Monitor(Subject subject, const journal::Journal& journal, OpenSource open_source, MonitorOptions options);

  /// After a reload.
  void change_subject(Subject subject, OpenSource open_source);
  /// Null for none. It must exist until the next call.
  void show_watch(const audit::Watch* watch);

 private:
  Sampler<DatabaseProbe>::Open database_opener(OpenSource open_source) const;
  Sampler<RedisProbe>::Open cache_opener() const;
  /// These need the mutex.
  View view() const;
  HttpResponse answer(const HttpRequest& request) const;
  HttpResponse answer_for_page(const HttpRequest& request) const;

  mutable std::mutex mutex_;  ///< For the subject and the watch.
  Subject subject_;
  const audit::Watch* watch_ = nullptr;
  MonitorOptions options_;
  bool loopback_;
  const journal::Journal& journal_;
  mutable journal::Asker leader_;
  History history_;
  Sampler<DatabaseProbe> database_;
  Sampler<RedisProbe> cache_;
  HttpServer server_;
  std::jthread historian_;
};

/// "http://127.0.0.1:9380/".
std::string page_url(const std::string& host, std::uint16_t port);

}  // namespace freshet::monitor
