package launch

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// javaRelease reads a class file's major version, which is 61 for Java 17.
func javaRelease(class []byte) int {
	if len(class) < 8 || !bytes.HasPrefix(class, []byte{0xCA, 0xFE, 0xBA, 0xBE}) {
		return 0
	}
	return int(binary.BigEndian.Uint16(class[6:])) - 44
}

// These are tags of a class file's constant pool.
const textConstant, longConstant, doubleConstant, classConstant = 1, 5, 6, 7

// constantSizes has the bytes that follow each tag but a text's.
var constantSizes = map[int]int{3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}

// lacksMainMethod is true only where it is certain: the class has no such name, and nothing to inherit one from.
func lacksMainMethod(class []byte) bool {
	if javaRelease(class) == 0 {
		return false
	}
	rest := bytes.NewBuffer(class[8:])
	number := func(size int) (value int) {
		for _, digit := range rest.Next(size) {
			value = value<<8 | int(digit)
		}
		return value
	}
	count := number(2)
	texts, classNames := make([]string, count+1), map[int]int{}
	for i := 1; i < count; i++ {
		switch tag := number(1); {
		case tag == textConstant:
			texts[i] = string(rest.Next(number(2)))
		case tag == classConstant:
			classNames[i] = min(number(2), count)
		case constantSizes[tag] == 0:
			return false
		default:
			if rest.Next(constantSizes[tag]); tag == longConstant || tag == doubleConstant {
				i++
			}
		}
	}
	rest.Next(4) // Its flags and its own name.
	parent, interfaces := texts[classNames[number(2)]], number(2)
	return parent == "java/lang/Object" && interfaces == 0 && !slices.Contains(texts, "main")
}
