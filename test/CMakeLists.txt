configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
add_custom_target(check-lit COMMAND ${llvm_bin}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}/lit USES_TERMINAL)
add_dependencies(check-lit hybrid-tool hybrid-opt-tool hybrid-translate-tool)
