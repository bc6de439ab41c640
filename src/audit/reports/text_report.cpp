#include "audit/reports/text_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/columns.h"
#include "base/output.h"

namespace freshet::audit {
namespace {

using Compared = Comparison::Result;

void print_columns(const std::vector<Cells>& rows) {
  print_text(in_columns(rows, {.widest = 44}) + "\n");
}

/// Unlike quoted(), it leaves the quotes of JSON alone.
std::string shown_value(std::string_view bytes) {
  const bool is_plain = !bytes.empty() && is_utf8(bytes) && trim(bytes) == bytes && one_line(bytes) == bytes;
  return is_plain && bytes.size() <= 200 ? std::string(bytes) : quoted(bytes);
}

std::string shown_cached(const Comparison& found) {
  return found.result == Compared::row_exists ? "(no such row)" : shown_value(found.cached);
}

std::string shown_stored(const Comparison& found) {
  return found.result == Compared::row_gone ? "(no such row)" : shown_value(found.stored);
}

/// With the digits that it takes not to show a few as none, or nearly all as all.
std::string percentage(double share) {
  const double nearer = std::min(share, 1 - share);
  const int digits = nearer <= 0 ? 0 : std::clamp(static_cast<int>(-std::floor(std::log10(100 * nearer))) + 1, 1, 8);
  return fmt::format("{:.{}f}%", 100 * share, digits);
}

Cells finding_row(std::size_t rank, const KeyVerdict& verdict) {
  const Sighting& seen = verdict.sighting;
  const Comparison& found = seen.comparison;
  const std::string key = shown_value(verdict.key);
  const std::string ttl = seen.ttl ? format_duration(*seen.ttl) : "none";
  if (rank == Findings::no_ttl) return {key, "no TTL", ttl};
  if (rank == Findings::misspelled) return {key, "misspelled", ttl, "(the key)", key, shown_value(seen.proper_key)};
  return {key,
          rank == Findings::stale ? "stale" : "stale for good",
          ttl,
          found.detail.empty() ? "" : shown_value(found.detail),
          shown_cached(found),
          shown_stored(found)};
}

void print_findings(const Findings& findings) {
  std::vector<Cells> rows{{"KEY", "PROBLEM", "TTL", "FIELD", "REDIS", "DATABASE"}};
  for (std::size_t rank = 0; rank < Findings::kRanks; ++rank) {
    for (const KeyVerdict& verdict : findings.shown().at(rank)) rows.push_back(finding_row(rank, verdict));
  }
  if (rows.size() == 1) return;
  const auto is_cut = [](const auto& rank) { return rank.size() == Findings::kShownOfRank; };
  if (std::ranges::any_of(findings.shown(), is_cut))
    print_line("The first {} of each problem; --json lists all.", Findings::kShownOfRank);
  print_columns(rows);
}

void print_rules(const AuditSummary& summary, const Findings& findings) {
  std::vector<Cells> rows{{"RULE", "KEYS", "FRESH", "STALE", "CANNOT COMPARE", "NO TTL"}};
  for (const auto& [rule, matched] : summary.rules) {
    const KeyCounts counts = findings.of(*rule).counts;
    Cells& row = rows.emplace_back(Cells{shown_value(rule->name)});
    for (const std::uint64_t count :
         {counts.scanned(), counts.fresh, counts.stale, counts.cannot_compare, counts.no_ttl}) {
      row.push_back(std::to_string(count));
    }
  }
  print_columns(rows);
}

void print_advice(const AuditSummary::Rule& audited, const RuleFindings& found) {
  constexpr std::uint64_t kTooManyForChance = 3;
  const std::string name = quoted(audited.rule->name);
  if (audited.matched == 0)
    print_line("The rule {} matches no key. Check its key, and the Redis database in the URL.", name);
  for (const auto& [reason, keys] : found.obstacles) {
    print_line("Cannot compare {} of {}, such as {}: {}.", counted(keys.first, "key"), name, quoted(keys.second),
               reason);
  }
  if (found.counts.misspelled > 0) {
    print_line("No change to the row drops {} of {}. {}", counted(found.counts.misspelled, "misspelled key"), name,
               kSpellingFix);
  }
  if (found.counts.fresh == 0 && found.counts.stale >= kTooManyForChance) {
    print_line("No key of {} is fresh. Check that `load` gives what the application caches, in the same form.", name);
  }
}

void print_repairs(const KeyCounts& counts, bool repaired) {
  const bool drops_misspelled = counts.misspelled > counts.left_alone;
  if (drops_misspelled || counts.stale + counts.no_ttl > 0) {
    const char* wrong = drops_misspelled ? "stale and misspelled" : "stale";
    repaired ? print_line("Repaired: the {} keys are invalidated, and the others have a TTL.", wrong)
             : print_line("--repair invalidates the {} keys, and gives a TTL to those that have none.", wrong);
  }
  if (counts.left_alone == 0) return;
  print_line(
      "--repair does not delete {} that may not be the rule's, even if stale. Delete those yourself; --json lists "
      "them.",
      counted(counts.left_alone, "misspelled key"));
}

}  // namespace

void print_text_report(const AuditSummary& summary, const Findings& findings) {
  print_findings(findings);
  print_rules(summary, findings);
  for (const AuditSummary::Rule& audited : summary.rules) print_advice(audited, findings.of(*audited.rule));
  const KeyCounts& counts = findings.counts();
  if (summary.misfits > 0)
    print_line("Left out {} that no rule matches, such as {}.", counted(summary.misfits, "similar key"),
               quoted(summary.misfit));
  if (counts.skipped > 0)
    print_line("Skipped {} that went or changed during the audit.", counted(counts.skipped, "key"));
  print_line("Scanned {}{} in {}: {} fresh, {} stale, {} that cannot be compared; {} with no TTL{}.",
             summary.sampled ? fmt::format("a sample of {} of ", counts.scanned()) : "",
             counted(summary.sampled ? summary.matched : counts.scanned(), "key"), format_duration(summary.elapsed),
             counts.fresh, counts.stale, counts.cannot_compare, counts.no_ttl,
             counts.misspelled == 0 ? "" : fmt::format(", {} misspelled", counts.misspelled));
  if (summary.matched == 0 && !summary.unmatched) print_line("Nothing is cached for these rules, so no key is wrong.");
  if (const std::optional<Estimate>& rate = summary.stale_rate) {
    print_line("The stale rate is {}: between {} and {}, with 95% confidence.", percentage(rate->rate),
               percentage(rate->low), percentage(rate->high));
  }
  print_repairs(counts, summary.repaired);
}

std::string describe_difference(const Comparison& found) {
  return fmt::format("{}Redis has {}, the database {}", found.detail.empty() ? "" : shown_value(found.detail) + ": ",
                     shown_cached(found), shown_stored(found));
}

std::string describe_tallies(const std::vector<AgeTally>& tallies) {
  std::vector<std::string> parts;
  for (const AgeTally& tally : tallies) {
    const std::uint64_t decided = tally.consistent + tally.inconsistent;
    const double share =
        static_cast<double>(tally.consistent) / static_cast<double>(std::max<std::uint64_t>(decided, 1));
    parts.push_back(fmt::format(
        "after {}: {}{}", format_duration(tally.age),
        decided == 0 ? "none checked"
                     : fmt::format("{} of {}, {} cached", percentage(share), decided, decided - tally.absent),
        tally.undecided == 0 ? "" : fmt::format(" ({} undecided)", tally.undecided)));
  }
  return "consistent " + join(parts, "; ");
}

}  // namespace freshet::audit
