#pragma once

#include "config/config.h"
#include "lab/site/site.h"

namespace freshet::lab {

/// What a database needs for the lab's table to be followed, for as long as this object lives. So a slot keeps the log
/// only while something reads it. Both arguments must outlive it.
class LogAccess {
 public:
  /// Throws lab::Unfit, or another Error.
  LogAccess(Site& site, const config::Config& config);

 private:
  /// `setup` would add a trigger to every DDL statement of the database, which is not the lab's to do to a user's.
  bool bypasses_setup() const;

  void open();
  void close();

  Site& site_;
  const config::Config& config_;
  bool may_have_reader_ = false;
  Undo close_;
};

}  // namespace freshet::lab
