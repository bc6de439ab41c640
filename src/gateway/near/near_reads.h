#pragma once

#include <map>
#include <string>

#include "gateway/auth/remembered_rights.h"
#include "gateway/services.h"
#include "gateway/session/caller.h"

namespace freshet::gateway {

/// One loop's way to the near cache, for the rules that have `near`. Only for the loop's thread.
class NearReads {
 public:
  NearReads(const Services& services, const RememberedRights& rights) : services_(services), rights_(rights) {}

  /// The reply to a GET of `key` if that is a near hit, and else nothing. It lasts until the next call. The caller's
  /// level must not be `latest`.
  std::string_view get(Caller& caller, const rules::Route& route, std::string_view key);

  /// Whether the caller may have a copy of `key` now. If not, Redis is to be asked.
  bool may_serve(const Caller& caller, CommandRole role, std::string_view key);

  /// Returns whether it has set `value`. It counts no hit. `level` is from Route::at().
  bool peek(const rules::Rule& rule, const model::Level& level, std::string_view key, model::Value& value) const;

 private:
  const Services& services_;
  const RememberedRights& rights_;
  std::uint64_t rights_version_ = 0;
  std::map<std::string, RememberedRights::Recent> recent_;  ///< By user.
  model::Value value_;                                      ///< This and the next are kept to save allocations.
  std::string reply_;
};

}  // namespace freshet::gateway
