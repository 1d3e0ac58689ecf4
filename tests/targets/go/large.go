//go:build large

package main

import (
	"archive/tar"
	"archive/zip"
	"database/sql"
	"debug/elf"
	"encoding/gob"
	"encoding/xml"
	"go/format"
	"go/importer"
	"go/types"
	"html/template"
	"image/gif"
	"image/jpeg"
	"image/png"
	"net/http"
	"net/http/httputil"
	"net/http/pprof"
	"net/rpc"
	"net/smtp"
	"regexp"
)

// linked keeps code in the binary that never runs, as most of a large server's never does.
// What filler.awk generates adds itself.
var linked = []any{
	tar.NewReader, tar.NewWriter, zip.NewReader, zip.NewWriter, sql.Open, elf.Open, gob.NewDecoder,
	gob.NewEncoder, xml.Marshal, xml.Unmarshal, format.Source, importer.ForCompiler, types.NewChecker,
	template.New, gif.Encode, jpeg.Encode, png.Encode, http.ListenAndServeTLS, http.Get,
	httputil.NewSingleHostReverseProxy, pprof.Index, rpc.NewServer, smtp.SendMail, regexp.Compile,
}

func init() {
	use(len(linked))
}
