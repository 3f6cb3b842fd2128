# What an installation has besides the program, the library and the header, and `cpack` for a .deb and a tarball.
include(CMakePackageConfigHelpers)

# The program describes itself, from the table that also parses its commands.
function(install_printed file destination)
  add_custom_command(OUTPUT ${file} COMMAND heapscope ${ARGN} > ${file} DEPENDS heapscope)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
  target_sources(heapscope_descriptions PRIVATE ${file})
endfunction()
add_custom_target(heapscope_descriptions ALL)
install_printed(heapscope.1 share/man/man1 manual)
install_printed(heapscope.bash share/bash-completion/completions completion bash)
install_printed(_heapscope share/zsh/vendor-completions completion zsh)
install_printed(heapscope.fish share/fish/vendor_completions.d completion fish)

configure_file(heapscope.pc.in heapscope.pc @ONLY)
write_basic_package_version_file(heapscope-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heapscope.pc DESTINATION share/pkgconfig)
install(FILES heapscope-config.cmake record-tests.cmake ${CMAKE_CURRENT_BINARY_DIR}/heapscope-config-version.cmake
  DESTINATION share/cmake/heapscope)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/heapscope OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/heapscope)

# Debian's copyright file for each library whose code is inside the program, its library or its page.
file(STRINGS bundled.txt bundled)
foreach(package ${bundled})
  file(GLOB notices /usr/share/doc/${package}/copyright)
  foreach(notice ${notices})
    string(REGEX REPLACE ".*/([^/]+)/copyright" "\\1" name ${notice})
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION share/doc/heapscope/notices RENAME ${name})
  endforeach()
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The heapscope maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap profiler that names what keeps memory alive")
set(CPACK_PACKAGE_DESCRIPTION "Traces the allocations of an unchanged program, finds leaks and retain cycles,\n\
and names the field or capture that keeps each block alive.")
set(CPACK_PACKAGE_FILE_NAME heapscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ${HEAPSCOPE_PROGRAM_DIR}/heapscope)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(REGEX MATCH "^[0-9]+" capstone_major ${capstone_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS libcapstone${capstone_major})  # loaded by name, so the scan of libraries misses it
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1")
include(CPack)
