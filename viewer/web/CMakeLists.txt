pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_program(ESBUILD esbuild REQUIRED)
set(HEAPSCOPE_NODE_PATH /usr/share/nodejs CACHE STRING "Where esbuild finds React, d3 and dagre")

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*.ts page/*.tsx page/*.css)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/page.js ${CMAKE_CURRENT_BINARY_DIR}/page.css)
add_custom_command(OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${HEAPSCOPE_NODE_PATH}
          ${ESBUILD} ${CMAKE_CURRENT_SOURCE_DIR}/page/main.tsx --bundle --minify --target=es2021 --log-level=warning
          --define:process.env.NODE_ENV="production" --outfile=${CMAKE_CURRENT_BINARY_DIR}/page.js
  DEPENDS ${page_sources} page/tsconfig.json
  COMMENT "Bundling the page"
  VERBATIM)

heapscope_part(web heapscope_output)
target_sources(heapscope_web PRIVATE ${bundle})
target_link_libraries(heapscope_web PRIVATE PkgConfig::httplib)
set_source_files_properties(bundle.cpp PROPERTIES
  OBJECT_DEPENDS "${bundle}"
  COMPILE_DEFINITIONS HEAPSCOPE_BUNDLE_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  SKIP_UNITY_BUILD_INCLUSION ON)
