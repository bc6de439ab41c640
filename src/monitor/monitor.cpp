#include "monitor/monitor.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "explain/explain.h"
#include "gateway/io/event_loop.h"
#include "monitor/metrics/metrics.h"
#include "monitor/page/assets.h"
#include "monitor/page/page_data.h"

namespace freshet::monitor {
namespace {

constexpr std::size_t kChartSeconds = 300;
constexpr Duration kStaleKeysCountFor = std::chrono::minutes(10);

/// Whether no outsider's DNS can have a say in where the Host header `host` leads.
bool is_local_name(std::string_view host, std::string_view listening) {
  if (host.starts_with('[')) return true;
  const std::string name = upper_case(host.substr(0, host.find(':')));
  return name == "LOCALHOST" || name == upper_case(listening) ||
         name.find_first_not_of("0123456789.") == std::string::npos;
}

HttpResponse json_response(std::string json) {
  return {.body = std::move(json), .type = "application/json"};
}

}  // namespace

std::string page_url(const std::string& host, std::uint16_t port) {
  return fmt::format("http://{}/", redis::Host{host, port}.text());
}

Monitor::Monitor(Subject subject, const journal::Journal& journal, OpenSource open_source, MonitorOptions options)
    : subject_(std::move(subject)),
      options_(std::move(options)),
      loopback_(gateway::is_loopback(options_.listen.host)),
      journal_(journal),
      leader_(subject_.config->redis, subject_.config->name, &journal),
      history_({.entries = kChartSeconds + 1}),
      database_(database_opener(std::move(open_source))),
      cache_(cache_opener()),
      server_(options_.listen.host, options_.listen.port,
              [this](const HttpRequest& request) { return answer(request); }),
      historian_([this](const std::stop_token& stop) {
        // Half a period behind the samplers, so that each point has a sample of its own.
        for (Duration pause = Millis(500); sleep_unless_stopped(pause, stop); pause = std::chrono::seconds(1)) {
          const std::lock_guard lock(mutex_);
          history_.add(Moment::of(view()), {.entries = 1});
        }
      }) {
  log::info("the status page and /metrics are at {}", page_url(options_.listen.host, server_.port()));
}

Sampler<DatabaseProbe>::Open Monitor::database_opener(OpenSource open_source) const {
  return [open = std::move(open_source), alarm = subject_.config->retention_alarm](const std::stop_token& stop) {
    return std::make_unique<DatabaseProbe>(open(stop), alarm);
  };
}

Sampler<RedisProbe>::Open Monitor::cache_opener() const {
  return [config = subject_.config](const std::stop_token&) {
    return std::make_unique<RedisProbe>(config->redis, config->name, config->rules);
  };
}

void Monitor::change_subject(Subject subject, OpenSource open_source) {
  const std::lock_guard lock(mutex_);
  subject_ = std::move(subject);
  database_.reopen(database_opener(std::move(open_source)));
  cache_.reopen(cache_opener());
}

void Monitor::show_watch(const audit::Watch* watch) {
  const std::lock_guard lock(mutex_);
  watch_ = watch;
}

View Monitor::view() const {
  View seen{subject_, journal_, journal_.follower_state(), database_.latest(), cache_.latest(), options_.process()};
  if (seen.database.status && seen.cache.status) seen.cache.status->hold_to(seen.database.status->end.era);
  // A sample can be from before this process took the lead.
  if (seen.cache.status && seen.follower_state.role == follower::Role::leader) seen.cache.status->drift.clear();
  seen.stale_keys = watch_ != nullptr && watch_->last_lasting() > now() - kStaleKeysCountFor;
  return seen;
}

HttpResponse Monitor::answer(const HttpRequest& request) const {
  if (request.path == "/healthz") return {.body = "ok\n"};
  const std::lock_guard lock(mutex_);
  if (request.path == "/readyz") {
    const std::string obstacle = view().why_not_ready();
    return obstacle.empty() ? HttpResponse{.body = "ok\n"} : HttpResponse{503, one_line(obstacle) + '\n'};
  }
  if (request.path != "/metrics") return answer_for_page(request);
  Exposition out;
  write_metrics(view(), out);
  if (watch_ != nullptr) write_watch_metrics(watch_->tallies(), out);
  return {.body = out.text(), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

HttpResponse Monitor::answer_for_page(const HttpRequest& request) const {
  // A web site could otherwise point its own name at this address, and read the keys through a visitor's browser.
  if (loopback_ && !is_local_name(request.host, options_.listen.host)) {
    return {403,
            "On a loopback address the page answers only to localhost or an IP address. Have a proxy send one of those "
            "as Host.\n"};
  }
  const std::string& path = request.path;
  if (std::optional<HttpResponse> asset = page_asset(path)) return std::move(*asset);
  if (path == "/page/overview") return json_response(overview_json(view(), history_));
  // These two make work for the servers, which another site's page must not be able to ask for.
  if (path.starts_with("/page/") && !request.is_from_page) return {403, "Send the header `X-Freshet: page`.\n"};
  if (path == "/page/activity") {
    return {.later = [this, subject = subject_](const std::stop_token&) {
      return json_response(activity_json(subject, leader_));
    }};
  }
  if (const auto key = request.query.find("key"); path == "/page/why" && key != request.query.end()) {
    return {.later =
                [this, config = subject_.config, asked = key->second](const std::stop_token& stop) {
                  return json_response(as_json(
                      explain::explain(*config, asked, {.for_stranger = true, .journal = &journal_, .stop = stop})));
                },
            .is_slow = true};
  }
  return {404, "There is /metrics, /healthz, /readyz, and the status page at /.\n"};
}

}  // namespace freshet::monitor
