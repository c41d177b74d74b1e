msgpack = dependency('msgpack-c', 'msgpack')

proto = declare_dependency(
  dependencies: [base, msgpack],
  link_with: static_library(
    'proto',
    files('address.c', 'reader.c', 'scanner.c', 'writer.c'),
    dependencies: [base, msgpack],
    gnu_symbol_visibility: 'hidden',
  ),
)
