cmocka = dependency('cmocka')

# All builds share one cache of PoCL's, since compiling kernels is most of the tests' time.
test_environment = environment({
  'POCL_CACHE_DIR': meson.project_build_root() / '..' / 'pocl-cache',
  'POCL_SIGFPE_HANDLER': '0',
})

support = declare_dependency(
  dependencies: [cmocka, kernels],
  link_with: static_library(
    'support',
    files('support/guarded.c', 'support/harness.c', 'support/sample.c'),
    dependencies: [cmocka, kernels],
  ),
)

differential = executable('differential', 'kernels/differential.c', dependencies: support)
foreach name : operators
  test(name, differential, args: name, env: test_environment, suite: 'differential', timeout: 600)
endforeach

answers = executable('answers', 'kernels/answers.c', dependencies: [support, dependency('jansson')])
foreach family : families
  if not import('fs').exists('answers' / family + '.json')
    continue
  endif
  test(
    family,
    answers,
    args: files('answers' / family + '.json'),
    env: test_environment,
    suite: 'answers',
    timeout: 600,
  )
endforeach

foreach name : ['fusion']
  program = executable(name, 'kernels' / name + '.c', dependencies: support)
  test(name, program, env: test_environment, suite: 'kernels', timeout: 600)
endforeach

subdir('acl')
