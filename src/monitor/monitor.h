#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "audit/watch/watch.h"
#include "config/gateway_options.h"
#include "monitor/http/http_server.h"
#include "monitor/page/history.h"
#include "monitor/view.h"

namespace freshet::monitor {

struct MonitorOptions {
  config::Listen listen;
  redis::Endpoint redis;
  std::function<std::unique_ptr<db::Source>(const std::stop_token&)> open_source;
  const audit::Watch* watch = nullptr;  ///< If there is one, it must outlive the monitor.
};

/// Serves the metrics, the health checks and the status page, from construction to destruction.
class Monitor {
 public:
  /// It is listening when this returns. Throws ConnectionError.
  Monitor(Subject subject, MonitorOptions options);

  /// For this process's follower, which must end before this does.
  follower::Observer& observer() { return journal_; }

 private:
  View view() const;
  HttpResponse answer(const HttpRequest& request) const;
  HttpResponse answer_for_page(const HttpRequest& request) const;

  Subject subject_;
  MonitorOptions options_;
  bool loopback_;
  Journal journal_;
  History history_;
  Sampler<DatabaseProbe> database_;
  Sampler<RedisProbe> cache_;
  HttpServer server_;
  std::jthread historian_;
};

/// "http://127.0.0.1:9380/".
std::string page_url(const std::string& host, std::uint16_t port);

}  // namespace freshet::monitor
