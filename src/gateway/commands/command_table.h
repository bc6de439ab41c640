#pragma once

#include <functional>
#include <string_view>

#include "gateway/commands/commands.h"
#include "gateway/commands/replies.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Has Redis describe its commands once it answers. No client is let in before that. Only for the loop's thread.
class CommandTable {
 public:
  explicit CommandTable(Upstreams& upstreams) : upstreams_(upstreams) {}

  /// What it has found changes once, with the first load() that succeeds.
  const Commands& commands() const { return commands_; }
  bool is_loaded() const { return is_loaded_; }

  /// `error` is a reply, or empty.
  using Then = std::function<void(std::string_view error)>;
  void load(const redis::Host& host, Then then);

 private:
  std::string take(const redis::Reply& described);

  Upstreams& upstreams_;
  Commands commands_;
  bool is_loaded_ = false;
  std::map<redis::Host, std::vector<Then>> waiting_;
};

}  // namespace freshet::gateway
