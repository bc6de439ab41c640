#include "audit/reports/findings.h"

#include <utility>

#include "audit/reports/json_report.h"
#include "base/output.h"

namespace freshet::audit {
namespace {

constexpr const char* kNoSpace = "cannot keep the findings in a temporary file. Free some space, or set TMPDIR.";

}  // namespace

void KeyCounts::add(const KeyVerdict& verdict) {
  const bool unknown = verdict.sighting.comparison.result == Comparison::Result::unknown;
  ++(!verdict.sighting.present ? skipped : verdict.is_stale() ? stale : unknown ? cannot_compare : fresh);
  no_ttl += verdict.no_ttl ? 1 : 0;
  misspelled += verdict.is_misspelled() ? 1 : 0;
  left_alone += verdict.is_misspelled() && !verdict.must_go() ? 1 : 0;
}

Findings::Findings(bool keep_all) {
  if (!keep_all) return;
  directory_.emplace();
  for (std::size_t rank = 0; rank < kRanks; ++rank) {
    files_.at(rank).open(directory_->path() / std::to_string(rank), std::ios::in | std::ios::out | std::ios::trunc);
  }
}

void Findings::add(const KeyVerdict& verdict) {
  RuleFindings& of_rule = by_rule_[verdict.route->rule().name];
  counts_.add(verdict);
  of_rule.counts.add(verdict);
  if (const Sighting& seen = verdict.sighting; seen.present && seen.comparison.result == Comparison::Result::unknown) {
    ++of_rule.obstacles.try_emplace(seen.comparison.detail, 0, verdict.key).first->second.first;
  }
  if (verdict.is_stale()) list(verdict.no_ttl ? stale_for_good : stale, verdict);
  if (verdict.is_misspelled()) list(misspelled, verdict);
  if (verdict.no_ttl) list(no_ttl, verdict);
}

void Findings::list(Rank rank, const KeyVerdict& verdict) {
  if (directory_) {
    const std::string line = rank == no_ttl       ? no_ttl_json(verdict)
                             : rank == misspelled ? misspelled_json(verdict)
                                                  : stale_json(verdict);
    if (!(files_.at(rank) << line << '\n')) throw Error(kNoSpace);
  }
  const bool is_shown_as_stale = rank == no_ttl && verdict.is_stale();
  if (!is_shown_as_stale && shown_.at(rank).size() < kShownOfRank) shown_.at(rank).push_back(verdict);
}

RuleFindings Findings::of(const rules::Rule& rule) const {
  const auto found = by_rule_.find(rule.name);
  return found == by_rule_.end() ? RuleFindings() : found->second;
}

void Findings::print_all() {
  constexpr std::size_t kChunkBytes = 65'536;
  std::string text;
  std::string_view separator = "\n";
  for (std::fstream& file : files_) {
    if (!file.flush().seekp(0)) throw Error(kNoSpace);
    for (std::string line; std::getline(file, line); separator = ",\n") {
      text.append(separator).append(line);
      if (text.size() > kChunkBytes) print_text(std::exchange(text, {}));
    }
    if (file.bad()) throw Error("cannot read the findings back from their temporary file");
  }
  print_text(text);
}

}  // namespace freshet::audit
