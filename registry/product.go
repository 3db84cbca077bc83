package registry

import (
	"fmt"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

func stampPath(home string) string {
	return filepath.Join(home, "data", "config", "alice-project.json")
}

// ReadProduct reads what a home was made for. One with no stamp is a trader's.
func ReadProduct(home string) (api.Product, error) {
	product := api.ProductTrader
	stamp := store{path: stampPath(home), invalid: fault.CodeProjectConfig, newer: fault.CodeProjectConfig}
	_, err := stamp.load(func(root field) {
		root.get("version").version(1)
		product = api.Product(root.get("product").required().text(productName))
	})
	if err != nil {
		return "", err
	}
	return product, nil
}

func checkProduct(home string, wanted api.Product) error {
	product, err := ReadProduct(home)
	if err == nil && product != wanted {
		return fault.Errorf(fault.CodeConfig, "%s is a %s home, not a %s home", home, product, wanted).
			WithHint("a home's product cannot be changed; choose a new or empty directory")
	}
	return err
}

// stampProduct records the home's product, and fails if another product is recorded already.
func stampProduct(home string, product api.Product) error {
	path := stampPath(home)
	if err := ensureFile(path, fmt.Appendf(nil, "{\n  \"version\": 1,\n  \"product\": %q\n}\n", product)); err != nil {
		return fault.Wrap(file.WithoutPath(err), "cannot write %s", path)
	}
	return checkProduct(home, product)
}
