freshet_module(base PUBLIC fmt::fmt Threads::Threads PRIVATE spdlog::spdlog OpenSSL::Crypto)
freshet_module(protocol PUBLIC freshet_base PRIVATE PkgConfig::re2)
freshet_module(rules PUBLIC freshet_base freshet_protocol)
freshet_module(net PUBLIC freshet_base)
freshet_module(redis PUBLIC freshet_base freshet_protocol freshet_net PRIVATE Boost::url)
freshet_module(postgres PUBLIC freshet_base freshet_rules PRIVATE PostgreSQL::PostgreSQL nlohmann_json::nlohmann_json)
freshet_module(follower PUBLIC freshet_base freshet_rules)
freshet_module(sandbox PUBLIC freshet_base PRIVATE freshet_net freshet_redis)
freshet_module(app
  PUBLIC freshet_base freshet_rules freshet_follower freshet_postgres freshet_redis freshet_sandbox
  PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json Boost::url)
