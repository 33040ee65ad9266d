<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="receptor" name="A receptor that is taken into the cell">
    <listOfCompartments>
      <compartment id="cell" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="free" compartment="cell" initialConcentration="1" hasOnlySubstanceUnits="false"
               boundaryCondition="false" constant="false"/>
      <species id="bound" compartment="cell" initialConcentration="0" hasOnlySubstanceUnits="false"
               boundaryCondition="false" constant="false"/>
      <species id="inside" compartment="cell" initialConcentration="0" hasOnlySubstanceUnits="false"
               boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="ligand" value="1" constant="true"/>
      <parameter id="k_on" value="1" constant="true"/>
      <parameter id="k_in" value="1" constant="true"/>
      <parameter id="k_back" value="1" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="binding" name="The ligand binds" reversible="false">
        <listOfReactants>
          <speciesReference species="free" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bound" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>cell</ci><ci>k_on</ci><ci>ligand</ci><ci>free</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="uptake" name="The complex enters the cell" reversible="false">
        <listOfReactants>
          <speciesReference species="bound" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="inside" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>cell</ci><ci>k_in</ci><ci>bound</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="recycling" name="The receptor returns" reversible="false">
        <listOfReactants>
          <speciesReference species="inside" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="free" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>cell</ci><ci>k_back</ci><ci>inside</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
