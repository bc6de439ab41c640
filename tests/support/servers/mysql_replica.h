#pragma once

#include "sandbox/mysql_replica.h"
#include "support/mysql_deployment.h"

namespace freshet::support {

/// A replica of `shop`.
class MysqlReplica : public sandbox::MysqlReplica {
 public:
  MysqlReplica(Engine engine, MysqlDeployment& shop) : sandbox::MysqlReplica(shop.server(), server_options(engine)) {}

  std::string url() const { return sandbox::MysqlReplica::url("shop"); }
};

}  // namespace freshet::support
