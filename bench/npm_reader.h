#pragma once

#include <string>
#include <vector>

#include "bench/base_rig.h"

namespace freshet::bench {

/// peers/reader.js, loaded and not yet reading. Failures throw Error.
class NpmReader {
 public:
  /// `source` is the database's URL, and what the script takes after it.
  NpmReader(const std::string& redis_url, const std::vector<std::string>& source);

  /// Returns once it has connected.
  void follow();

  /// Throws, with its output, if it has ended.
  void require_running();

 private:
  void await(std::string_view word);

  os::TempDirectory directory_;
  os::Process process_;
};

/// Caches the rows in a second database of the rig's Redis, and times a reader until it has deleted them all.
Duration drain_with_npm(BaseRig& rig, std::int64_t rows, const std::vector<std::string>& source);

}  // namespace freshet::bench
