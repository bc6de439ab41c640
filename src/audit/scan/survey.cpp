#include "audit/scan/survey.h"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "audit/compare/key_speller.h"
#include "base/random.h"

namespace freshet::audit {
namespace {

struct MatchedKey {
  std::size_t rule = 0;
  std::string key;
};

std::string common_prefix(const rules::Router& router, const std::vector<bool>& chosen) {
  std::optional<std::string> common;
  for (std::size_t rule = 0; rule < chosen.size(); ++rule) {
    if (!chosen[rule]) continue;
    const std::string& prefix = router.routes()[rule]->prefix();
    if (!common) common = prefix;
    common->erase(std::ranges::mismatch(*common, prefix).in1, common->end());
  }
  return common.value_or("");
}

class Surveyor {
 public:
  Surveyor(const rules::Router& router, Rechecker& rechecker, const SurveyOptions& options)
      : router_(router),
        rechecker_(rechecker),
        options_(options),
        prefix_(common_prefix(router, options.chosen)),
        census_{std::vector<std::uint64_t>(options.chosen.size())} {
    for (std::size_t rule = 0; rule < options.chosen.size(); ++rule) {
      if (!options.chosen[rule]) continue;
      index_of_[router.routes()[rule].get()] = rule;
      spellers_.try_emplace(rule, *router.routes()[rule]);
    }
  }

  Census run(const redis::Endpoint& endpoint) {
    KeyScan scan(endpoint, prefix_);
    // A sample is drawn in the first half of the bar, and compared in the second.
    const double share = options_.sample == 0 ? 1 : 0.5;
    for (RateLimiter limiter(options_.scan_rate); !scan.done(); options_.progress(share * scan.progress(), total_)) {
      limiter.take(KeyScan::kPageKeys);
      for (std::string& key : scan.next()) take(std::move(key));
      look_again(false);
    }
    for (std::size_t index = 0; index < sample_.size(); ++index) {
      add_to_batch(std::move(sample_[index]));
      if (index % KeyScan::kPageKeys != 0) continue;
      look_again(false);
      options_.progress(share + share * static_cast<double>(index) / static_cast<double>(sample_.size()), total_);
    }
    open_batches();
    look_again(true);
    options_.progress(1, total_);
    return census_;
  }

 private:
  void take(std::string key) {
    const rules::Match match = router_.find(key);
    // "item:007" is not a key of "item:{id}", although the gateway would answer for it.
    const bool fits = match && match.key == key && (match.refusal.empty() || match.route->matches(key));
    const rules::Route* route = fits ? router_.plainest(match.route.get(), key) : meant_route(key);
    if (route == nullptr && !prefix_.empty() && key.starts_with(prefix_) && census_.misfits++ == 0)
      census_.misfit = key;
    const auto found = index_of_.find(route);
    if (found == index_of_.end()) return;
    ++census_.matched[found->second];
    ++total_;
    MatchedKey matched{found->second, std::move(key)};
    if (options_.sample == 0) {
      add_to_batch(std::move(matched));
    } else if (sample_.size() < options_.sample) {
      sample_.push_back(std::move(matched));
    } else if (const std::uint64_t place = random_number() % total_; place < sample_.size()) {
      sample_[place] = std::move(matched);
    }
  }

  /// The chosen rule whose key `key` is in another spelling; null if there is none.
  const rules::Route* meant_route(std::string_view key) const {
    for (const auto& [rule, speller] : spellers_) {
      if (speller.meant_by(key)) return router_.routes()[rule].get();
    }
    return nullptr;
  }

  void add_to_batch(MatchedKey matched) {
    batches_[matched.rule].push_back(std::move(matched.key));
    if (++batched_ == KeyScan::kPageKeys) open_batches();
  }

  void open_batches() {
    for (const auto& [rule, keys] : std::exchange(batches_, {})) rechecker_.open(router_.routes()[rule], keys);
    batched_ = 0;
  }

  void look_again(bool to_the_end) {
    // Looks that fall due meanwhile wait for the next turn, or slow ones could keep the scan from going on.
    const Instant began = now();
    for (std::optional<Instant> due; (due = rechecker_.due()) && (to_the_end || rechecker_.full() || *due <= began);) {
      std::this_thread::sleep_until(*due);
      rechecker_.step();
    }
  }

  const rules::Router& router_;
  Rechecker& rechecker_;
  const SurveyOptions& options_;
  std::map<const rules::Route*, std::size_t> index_of_;
  std::map<std::size_t, KeySpeller> spellers_;  ///< By the index of the rule.
  std::string prefix_;
  Census census_;
  std::uint64_t total_ = 0;
  std::vector<MatchedKey> sample_;
  std::map<std::size_t, std::vector<std::string>> batches_;
  std::size_t batched_ = 0;
};

}  // namespace

Census survey(const redis::Endpoint& endpoint, const rules::Router& router, Rechecker& rechecker,
              const SurveyOptions& options) {
  return Surveyor(router, rechecker, options).run(endpoint);
}

std::optional<std::string> find_unmatched_key(const redis::Endpoint& endpoint, const rules::Router& router,
                                              std::uint32_t scan_rate) {
  KeyScan scan(endpoint, "");
  for (RateLimiter limiter(scan_rate); !scan.done();) {
    limiter.take(KeyScan::kPageKeys);
    for (std::string& key : scan.next()) {
      if (const rules::Match match = router.find(key); !match || match.key != key) return std::move(key);
    }
  }
  return std::nullopt;
}

}  // namespace freshet::audit
