module mocker

go 1.19
