#pragma once

#include "support/base_deployment.h"

namespace freshet::support {

/// A [[cache]] table that loads by `sql`, with the key `name` and then each of its parameters. `more` is further lines.
std::string rule_loading(const BaseDeployment& servers, const std::string& name, const std::string& sql,
                         const std::string& more = {});

/// A letter for each query: it is [e]xact, [w]ide or [u]ncacheable; or "-" if the server refuses it.
std::string verdicts_for(const BaseDeployment& servers, const Keys& queries);

}  // namespace freshet::support
