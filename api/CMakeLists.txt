find_package(nlohmann_json REQUIRED)

stridewise_layer(api PUBLIC stridewise::verifier nlohmann_json::nlohmann_json)
