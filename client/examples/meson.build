foreach name : ['histogram', 'stream']
  executable(name, name + '.c', dependencies: acld_client)
endforeach
