#include <functional>

#include "audit/reports/gaps.h"
#include "audit/reports/json_report.h"
#include "audit/reports/text_report.h"
#include "audit/scan/repairs.h"
#include "audit/scan/survey.h"
#include "audit/subject.h"
#include "audit/watch/follower_debt.h"
#include "audit/watch/watching.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "cli/stop_signal.h"
#include "config/flag.h"

namespace freshet::cli {
namespace {

constexpr std::uint32_t kAuditRate = 10'000;

constexpr const char* kAuditRights =
    ". An audit needs +@read +@connection +time on the rules' keys and on ~freshet:*, and --repair also +unlink "
    "+pexpire.";

Millis parse_grace(const std::string& text) {
  const Millis grace = config::read_flag("--grace", [&] { return parse_duration(text); });
  if (grace > std::chrono::minutes(10)) throw ConfigError("--grace is over ten minutes. Give 10m or less.");
  return grace;
}

audit::AuditSummary summarize(const config::Config& config, const std::vector<bool>& chosen,
                              const audit::Census& census, const audit::KeyCounts& counts,
                              const audit::AuditOptions& options) {
  const std::vector<std::uint64_t>& matched = census.matched;
  audit::AuditSummary summary{
      .misfits = census.misfits, .misfit = census.misfit, .sampled = options.sample > 0, .repaired = options.repair};
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    if (chosen[index]) summary.rules.push_back({&config.rules[index], matched[index]});
    summary.matched += matched[index];
  }
  if (!summary.sampled || counts.fresh + counts.stale == 0) return summary;
  audit::Estimate& rate = summary.stale_rate.emplace(audit::estimate_rate(counts.stale, counts.fresh + counts.stale));
  if (summary.matched <= options.sample) rate.low = rate.high = rate.rate;
  return summary;
}

ExitStatus audit_keys(const config::Config& config, const std::function<rules::Router()>& route,
                      const audit::AuditOptions& options) {
  const Instant began = now();
  const Millis grace = parse_grace(options.grace);
  const std::uint32_t rate = options.rate.value_or(kAuditRate);
  const std::vector<bool> chosen = audit::choose_rules(config.rules, options.rules);
  const rules::Router router = route();
  audit::AuditServers servers(config, audit::RateLimiter(rate), std::chrono::minutes(1));
  audit::Findings findings(options.json);
  audit::Repairs repairs(servers.keyspace());
  const SteadyClock clock;
  audit::Rechecker rechecker(servers.compare_batch(), clock, {grace, audit::FollowerDebt(config.redis, config.name)},
                             [&](const audit::KeyVerdict& verdict) {
                               if (options.repair) repairs.add(verdict);
                               findings.add(verdict);
                             });
  const std::uint32_t scan_rate = rate == 0 ? 0 : std::max(rate, config.sweep_rate);
  std::optional<ProgressBar> bar(std::in_place);
  const audit::Census census =
      survey(config.redis, router, rechecker,
             {.chosen = chosen,
              .sample = options.sample,
              .scan_rate = scan_rate,
              .progress = [&bar](double fraction, std::uint64_t keys) { bar->draw(fraction, keys); }});
  repairs.flush();
  bar.reset();

  audit::AuditSummary summary = summarize(config, chosen, census, findings.counts(), options);
  if (summary.matched == 0) summary.unmatched = audit::find_unmatched_key(config.redis, router, scan_rate);
  summary.elapsed = now() - began;
  options.json ? audit::print_json_report(summary, findings) : audit::print_text_report(summary, findings);
  if (const std::vector<std::string> gaps = audit::find_gaps(summary, findings); !gaps.empty())
    throw ConfigError(join(gaps, "\n"));
  return findings.counts().has_findings() ? ExitStatus::finding : ExitStatus::fine;
}

/// Status 1 says that a key is wrong, so an audit that could not be done must not end with it.
ExitStatus audit_or_refuse(const std::function<ExitStatus()>& work) {
  try {
    return work();
  } catch (const redis::CommandError& error) {
    const bool is_denied = std::string_view(error.what()).find("NOPERM") != std::string_view::npos;
    throw ConfigError(std::string(error.what()) + (is_denied ? kAuditRights : ""));
  } catch (const Error& error) {
    throw ConfigError(error.what());
  }
}

}  // namespace

ExitStatus audit_command(const config::Config& config, const audit::AuditOptions& options) {
  return audit_or_refuse([&] {
    if (options.watch)
      return audit::watch_changes(config, options, StopSignal().token()) ? ExitStatus::finding : ExitStatus::fine;
    return audit_keys(config, [&] { return audit::route_config(config); }, options);
  });
}

ExitStatus audit_command(const audit::OneLineRule& rule, const audit::AuditOptions& options) {
  if (!options.rules.empty()) {
    throw ConfigError(fmt::format("{} is not expected with --key. Remove it, or see `freshet audit --help`.",
                                  quoted(options.rules.front())));
  }
  config::Config config = audit::one_line_config(rule);
  return audit_or_refuse(
      [&] { return audit_keys(config, [&] { return audit::route_one_line(config, options.repair); }, options); });
}

}  // namespace freshet::cli
