" Stands in until :Waitlens build has made the parser.
runtime! syntax/yaml.vim
